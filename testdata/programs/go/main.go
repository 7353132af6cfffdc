// Command infra is a Pulumi program that needs no provider. Its siblings do the same in other languages.
package main

import (
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		settings := config.New(ctx, "")
		password := settings.RequireSecret("password")

		// A careless program prints a secret. The action has to keep it out of all that it publishes.
		logged := password.ApplyT(func(text string) (string, error) {
			return text, ctx.Log.Warn("the password is "+text, nil)
		})

		ctx.Export("greeting", pulumi.String("hello, "+settings.Require("audience")))
		ctx.Export("password", logged)
		return nil
	})
}
