// A Pulumi program that needs no provider. Its siblings do the same in other languages.
import * as pulumi from "@pulumi/pulumi";

/** A careless program prints a secret. The action has to keep it out of all that it publishes. */
async function leak(text: string): Promise<string> {
  await pulumi.log.warn(`the password is ${text}`);
  return text;
}

const settings = new pulumi.Config();

export const greeting: string = `hello, ${settings.require("audience")}`;
export const password: pulumi.Output<string> = settings.requireSecret("password").apply(leak);
