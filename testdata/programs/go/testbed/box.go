// Package testbed is the test provider's SDK, for the Go programs that tests write.
package testbed

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// Box is the provider's only resource.
type Box struct {
	pulumi.CustomResourceState

	Content  pulumi.AnyOutput    `pulumi:"content"`
	Password pulumi.StringOutput `pulumi:"password"`
}

// NewBox declares a box. testdata/tools/cli/testbed/provider.go lists its inputs.
func NewBox(ctx *pulumi.Context, name string, inputs pulumi.Map, options ...pulumi.ResourceOption) (*Box, error) {
	box := &Box{}
	options = append(options, pulumi.Version("1.0.0"))
	if err := ctx.RegisterResource("testbed:index:Box", name, inputs, box, options...); err != nil {
		return nil, err
	}
	return box, nil
}
