// A client and an agent on the official Go SDK. ../peers.ts says what each does.
package main

import (
	"log"
	"os"
)

func main() {
	if os.Args[1] == "server" {
		log.Fatal(serve())
	}
	relay()
}
