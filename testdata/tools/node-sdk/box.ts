import * as pulumi from "@pulumi/pulumi";

/** The inputs of the test provider's only resource. ../cli/testbed/provider.go says what each one does. */
export interface BoxArgs {
  content?: pulumi.Input<unknown>;
  zone?: pulumi.Input<string>;
  autoName?: pulumi.Input<boolean>;
  seconds?: pulumi.Input<number>;
  status?: pulumi.Input<string>;
  warn?: pulumi.Input<string>;
  fail?: pulumi.Input<string>;
  failDelete?: pulumi.Input<string>;
  leakPassword?: pulumi.Input<boolean>;
}

export class Box extends pulumi.CustomResource {
  declare readonly content: pulumi.Output<unknown>;
  declare readonly password: pulumi.Output<string>;

  constructor(name: string, args: BoxArgs = {}, options: pulumi.CustomResourceOptions = {}) {
    // The SDK makes an output only of a property that is listed here.
    const properties = { content: undefined, password: undefined, ...args };
    super("testbed:index:Box", name, properties, { version: "1.0.0", ...options });
  }
}
