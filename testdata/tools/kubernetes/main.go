// Command kubernetes is Pulumi's real Kubernetes provider. The provider's own command cannot be built from its
// Go module, because it embeds generated files that the module lacks.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version"
)

func main() {
	schema, err := readSchema()
	if err != nil {
		log.Fatal(err)
	}
	// Only "pulumi convert" asks for the mapping from Terraform's names.
	var terraformMapping []byte
	provider.Serve("kubernetes", version.Version, schema, terraformMapping)
}

// readSchema reads the schema that the build puts beside the binary. YAML programs are checked against it.
func readSchema() ([]byte, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(filepath.Dir(binary), "schema.json"))
}
