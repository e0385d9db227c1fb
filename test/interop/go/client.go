package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	grpcv0 "github.com/a2aproject/a2a-go/v2/a2agrpc/v0"
	grpcv1 "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

type call struct {
	ID, URL, Binding, Version, Operation string
	Request                              json.RawMessage
}

func relay() {
	var writing sync.Mutex
	for input := json.NewDecoder(os.Stdin); ; {
		var c call
		if input.Decode(&c) != nil {
			return
		}
		write := func(key string, value any) {
			writing.Lock()
			defer writing.Unlock()
			if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"id": c.ID, key: value}); err != nil {
				panic(err)
			}
		}
		go func() {
			if err := c.perform(context.Background(), func(value any) { write("value", value) }); err != nil {
				write("error", err.Error())
			} else {
				write("done", true)
			}
		}()
	}
}

// The client is given one transport, so it cannot fall back on another.
func (c call) transport() a2aclient.FactoryOption {
	plaintext := grpc.WithTransportCredentials(insecure.NewCredentials())
	return map[string]a2aclient.FactoryOption{
		"JSONRPC 1.0":   a2aclient.WithJSONRPCTransport(nil),
		"HTTP+JSON 1.0": a2aclient.WithRESTTransport(nil),
		"GRPC 1.0":      grpcv1.WithGRPCTransport(plaintext),
		"JSONRPC 0.3":   a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{}),
		"HTTP+JSON 0.3": a2av0.WithRESTTransport(a2av0.RESTTransportConfig{}),
		"GRPC 0.3":      grpcv0.WithGRPCTransport(plaintext),
	}[c.Binding+" "+c.Version]
}

func (c call) perform(ctx context.Context, emit func(any)) error {
	resolver := *agentcard.DefaultResolver
	if c.Version == "0.3" {
		resolver.CardParser = a2av0.NewAgentCardParser()
	}
	// Without a path of its own, the resolver takes a URL that has a path for that of the card.
	card, err := resolver.Resolve(ctx, c.URL, agentcard.WithPath("/.well-known/agent-card.json"))
	if err != nil {
		return err
	}
	if c.Operation == "card" {
		emit(card)
		return nil
	}
	client, err := a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(), c.transport())
	if err != nil {
		return err
	}
	defer client.Destroy()

	switch c.Operation {
	case "send":
		result, err := client.SendMessage(ctx, request[a2a.SendMessageRequest](c))
		if err == nil {
			emit(a2a.StreamResponse{Event: result})
		}
		return err
	case "stream":
		return emitEach(client.SendStreamingMessage(ctx, request[a2a.SendMessageRequest](c)), emit)
	case "subscribe":
		return emitEach(client.SubscribeToTask(ctx, request[a2a.SubscribeToTaskRequest](c)), emit)
	case "get":
		task, err := client.GetTask(ctx, request[a2a.GetTaskRequest](c))
		emit(task)
		return named(err)
	case "cancel":
		task, err := client.CancelTask(ctx, request[a2a.CancelTaskRequest](c))
		emit(task)
		return named(err)
	}
	return fmt.Errorf("unknown operation %q", c.Operation)
}

func request[T any](c call) *T {
	var parsed T
	if err := json.Unmarshal(c.Request, &parsed); err != nil {
		panic(err)
	}
	return &parsed
}

func emitEach(events iter.Seq2[a2a.Event, error], emit func(any)) error {
	for event, err := range events {
		if err != nil {
			return err
		}
		emit(a2a.StreamResponse{Event: event})
	}
	return nil
}

// named shows which of its own errors the SDK took this one for.
func named(err error) error {
	switch {
	case errors.Is(err, a2a.ErrTaskNotFound):
		return fmt.Errorf("TaskNotFoundError: %w", err)
	case errors.Is(err, a2a.ErrTaskNotCancelable):
		return fmt.Errorf("TaskNotCancelableError: %w", err)
	}
	return err
}
