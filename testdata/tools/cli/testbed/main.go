// Command testbed is three real Pulumi plugins for the tests. Its file name says which one it is:
// pulumi-resource-* is a provider, pulumi-language-script a language host, pulumi-analyzer-* a policy pack.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

func main() {
	engine := rpc.NewEngineClient(dial(os.Args[len(os.Args)-1]))
	server, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(server *grpc.Server) error {
		switch name := filepath.Base(os.Args[0]); {
		case strings.HasPrefix(name, "pulumi-language-"):
			rpc.RegisterLanguageRuntimeServer(server, scriptHost{})
		case strings.HasPrefix(name, "pulumi-analyzer-"):
			rpc.RegisterAnalyzerServer(server, policyPack{})
		default:
			rpc.RegisterResourceProviderServer(server, provider{engine: engine})
		}
		return nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Port)
	<-server.Done
}

func dial(address string) *grpc.ClientConn {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	return connection
}
