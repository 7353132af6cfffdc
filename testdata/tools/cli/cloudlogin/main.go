// Command cloudlogin asks the real credential libraries of Google Cloud and Azure for an access token, as Pulumi would, and
// prints what each has got. Every request goes to the loopback server in its argument, whichever host it is meant for.
package main

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"cloud.google.com/go/auth/credentials"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

// toLoopback is the address of a server. A request's Host header still says whom it was for.
type toLoopback string

func (address toLoopback) RoundTrip(request *http.Request) (*http.Response, error) {
	moved := request.Clone(request.Context())
	moved.Host = request.URL.Host
	moved.URL.Scheme = "http"
	moved.URL.Host = string(address)
	response, err := (&http.Transport{}).RoundTrip(moved)
	if err == nil {
		response.Request = request
	}
	return response, err
}

func main() {
	// Without the file, Google's libraries would look for a metadata server, and not through our client.
	if _, err := os.Stat(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")); err != nil {
		fmt.Println("no credentials for Google Cloud:", err)
		os.Exit(1)
	}
	client := &http.Client{Transport: toLoopback(os.Args[1])}
	for _, ask := range []func(context.Context, *http.Client) (string, error){askOAuth2, askGoogleAuth, askAzure} {
		token, err := ask(context.Background(), client)
		if err != nil {
			token = err.Error()
		}
		fmt.Println(token)
	}
}

// askOAuth2 uses the library of the CLI's gs:// and gcpkms://.
func askOAuth2(ctx context.Context, client *http.Client) (string, error) {
	found, err := google.FindDefaultCredentials(context.WithValue(ctx, oauth2.HTTPClient, client), googleScope)
	if err != nil {
		return "", err
	}
	token, err := found.TokenSource.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// askGoogleAuth uses that of Google's newer API clients.
func askGoogleAuth(ctx context.Context, client *http.Client) (string, error) {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{googleScope}, Client: client})
	if err != nil {
		return "", err
	}
	token, err := found.Token(ctx)
	if err != nil {
		return "", err
	}
	return token.Value, nil
}

// askAzure uses that of the CLI's azblob:// and azurekeyvault://.
func askAzure(ctx context.Context, client *http.Client) (string, error) {
	options := &azidentity.DefaultAzureCredentialOptions{ClientOptions: azcore.ClientOptions{Transport: client}}
	found, err := azidentity.NewDefaultAzureCredential(options)
	if err != nil {
		return "", err
	}
	token, err := found.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
	return token.Token, err
}
