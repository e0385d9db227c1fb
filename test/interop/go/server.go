package main

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"net"
	"net/http"
	"os"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	grpcv1 "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"google.golang.org/grpc"
)

var released, release = context.WithCancel(context.Background())

type echo struct{}

func (echo) Execute(ctx context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		text := task.Message.Parts[0].Text()
		if text == "ping" {
			yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("pong")), nil)
			return
		}
		if task.StoredTask == nil && !yield(a2a.NewSubmittedTask(task, task.Message), nil) {
			return
		}
		if text == "ask" {
			question := a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart("Echo what?"))
			yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateInputRequired, question), nil)
			return
		}
		if !yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateWorking, nil), nil) {
			return
		}
		if text == "wait" {
			<-ctx.Done()
			return
		}
		artifact := a2a.NewArtifactID()
		for i, word := range strings.SplitAfter(text, " ") {
			chunk := a2a.NewArtifactUpdateEvent(task, artifact, a2a.NewTextPart(word))
			chunk.Append = i > 0
			if !yield(chunk, nil) {
				return
			}
			if word == "hold " {
				fmt.Println(text)
				<-released.Done()
			}
		}
		yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateCompleted, nil), nil)
	}
}

func (echo) Cancel(_ context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateCanceled, nil), nil)
	}
}

func serve() error {
	port := "0"
	if len(os.Args) > 2 {
		port = os.Args[2]
	}
	httpListener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	grpcListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	url := "http://" + httpListener.Addr().String()
	card := &a2a.AgentCard{
		Name:        "echo",
		Description: "Says it back.",
		Version:     "1.0.0",
		SupportedInterfaces: []*a2a.AgentInterface{
			a2a.NewAgentInterface(url+"/rpc", a2a.TransportProtocolJSONRPC),
			a2a.NewAgentInterface(url, a2a.TransportProtocolHTTPJSON),
			a2a.NewAgentInterface(grpcListener.Addr().String(), a2a.TransportProtocolGRPC),
		},
		Capabilities:       a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:  []string{"text/plain"},
		DefaultOutputModes: []string{"text/plain"},
		Skills:             []a2a.AgentSkill{{ID: "echo", Name: "echo", Description: "Says it back.", Tags: []string{"echo"}}},
	}

	handler := a2asrv.NewHandler(echo{})
	routes := http.NewServeMux()
	routes.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(card))
	routes.Handle("/rpc", a2asrv.NewJSONRPCHandler(handler))
	routes.Handle("/", a2asrv.NewRESTHandler(handler))
	grpcServer := grpc.NewServer()
	grpcv1.NewHandler(handler).RegisterWith(grpcServer)

	failed := make(chan error)
	go func() { failed <- http.Serve(httpListener, routes) }()
	go func() { failed <- grpcServer.Serve(grpcListener) }()
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			release()
		}
		os.Exit(0)
	}()
	fmt.Println(url)
	return <-failed
}
