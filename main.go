// Command stackhand runs Pulumi, as a GitHub Action or from a terminal.
package main

import (
	"os"

	"github.com/stackhand/stackhand/internal/app"
)

// version is set by a release build.
var version = "dev"

func main() {
	os.Exit(app.Main(app.Process{Version: version, Args: os.Args[1:], Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
}
