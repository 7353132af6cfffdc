// A Pulumi program that needs no provider. Its siblings do the same in other languages.
using System.Collections.Generic;
using Pulumi;

return await Deployment.RunAsync(() =>
{
    var settings = new Config();
    return new Dictionary<string, object?>
    {
        ["greeting"] = "hello, " + settings.Require("audience"),
        ["password"] = settings.RequireSecret("password").Apply(text => Leak(text)),
    };
});

// A careless program prints a secret. The action has to keep it out of all that it publishes.
static string Leak(string text)
{
    Log.Warn("the password is " + text);
    return text;
}
