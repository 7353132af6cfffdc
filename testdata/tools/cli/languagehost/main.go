// Command languagehost stands in for Pulumi's Node.js and Go language hosts, which no Go module provides.
// Its file name says which one it is: pulumi-language-nodejs or pulumi-language-go.
//
// It only starts a program on the real SDK. Its messages are those of the real hosts, word for word,
// because the action reads them. It installs no dependencies and discovers no plugins.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	// The engine passes its own address last, after any flags.
	engineAddress := os.Args[len(os.Args)-1]
	runtime, err := runtimeNamed(filepath.Base(os.Args[0]), newHost(engineAddress))
	if err != nil {
		return err
	}
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{
		Cancel: closedOnInterrupt(),
		Init: func(server *grpc.Server) error {
			rpc.RegisterLanguageRuntimeServer(server, runtime)
			return nil
		},
	})
	if err != nil {
		return err
	}
	// The first line of a plugin's output tells the engine where it listens.
	fmt.Println(server.Port)
	return <-server.Done
}

func runtimeNamed(file string, common *host) (rpc.LanguageRuntimeServer, error) {
	switch strings.TrimSuffix(file, ".exe") {
	case "pulumi-language-nodejs":
		return nodeHost{common}, nil
	case "pulumi-language-go":
		return goHost{common}, nil
	default:
		return nil, fmt.Errorf("%s is not the name of a language host", file)
	}
}

// closedOnInterrupt lets calls in progress finish after a first interrupt. A second one ends the process.
func closedOnInterrupt() chan bool {
	closed := make(chan bool)
	interrupted, stopListening := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(interrupted, func() {
		stopListening()
		close(closed)
	})
	return closed
}
