"""A Pulumi program that needs no provider. Its siblings do the same in other languages."""

import pulumi


def leak(text: str) -> str:
    """A careless program prints a secret. The action has to keep it out of all that it publishes."""
    pulumi.log.warn(f"the password is {text}")
    return text


settings: pulumi.Config = pulumi.Config()

pulumi.export("greeting", f"hello, {settings.require('audience')}")
pulumi.export("password", settings.require_secret("password").apply(leak))
