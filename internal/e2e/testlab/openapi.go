package testlab

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/stretchr/testify/require"
)

// APIVersion is the one of GitHub's REST API that the manual names.
const APIVersion = "2022-11-28"

const someTime = "2020-01-01T00:00:00Z"

// contract is GitHub's own description of its REST API. It has nothing on GraphQL.
type contract struct {
	t testing.TB
	// router is loaded on first use, which takes a second or two.
	router func() (routers.Router, error)
}

var (
	routerOnce sync.Once
	loadRouter func() (routers.Router, error)
)

func newContract(t testing.TB) contract {
	file := filepath.Join(Tool(t, "octokit"), "openapi.json")
	routerOnce.Do(func() {
		loadRouter = sync.OnceValues(func() (routers.Router, error) {
			description, err := openapi3.NewLoader().LoadFromFile(file)
			if err != nil {
				return nil, err
			}
			description.Servers = nil
			return gorillamux.NewRouter(description)
		})
	})
	return contract{t: t, router: loadRouter}
}

// checkRequest fails the test for one that the description does not allow. It is nil for that, and for GraphQL.
func (c contract) checkRequest(r *http.Request) *openapi3filter.RequestValidationInput {
	if strings.HasSuffix(r.URL.Path, "/graphql") {
		return nil
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	described := r.Clone(r.Context())
	described.Body = io.NopCloser(bytes.NewReader(body))
	described.URL.Path = strings.TrimPrefix(r.URL.Path, "/api/v3")
	// OpenAPI has no way to say that a parameter spans several parts of the path.
	if start, file, isFile := strings.Cut(described.URL.Path, "/contents/"); isFile {
		described.URL.Path = start + "/contents/" + strings.ReplaceAll(file, "/", "-")
	}
	input, err := c.validate(described)
	if err != nil {
		c.t.Errorf("GitHub's description does not allow %s %s: %v", r.Method, r.URL, err)
		return nil
	}
	return input
}

func (c contract) validate(r *http.Request) (*openapi3filter.RequestValidationInput, error) {
	router, err := c.router()
	if err != nil {
		return nil, err
	}
	route, parameters, err := router.FindRoute(r)
	if err != nil {
		return nil, err
	}
	if version := r.Header.Get("X-GitHub-Api-Version"); version != APIVersion {
		return nil, fmt.Errorf("it asks for the version %q", version)
	}
	for name := range r.URL.Query() { // The library ignores these, as GitHub does.
		if route.Operation.Parameters.GetByInAndName("query", name) == nil {
			return nil, fmt.Errorf("there is no parameter %q", name)
		}
	}
	input := &openapi3filter.RequestValidationInput{Request: r, PathParams: parameters, Route: route, Options: &openapi3filter.Options{SkipSettingDefaults: true}}
	return input, openapi3filter.ValidateRequest(r.Context(), input)
}

// answering has next give only the fields that matter. It adds the others that GitHub always sends, and checks the whole.
func (c contract) answering(input *openapi3filter.RequestValidationInput, next http.Handler) http.Handler {
	if input == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own := httptest.NewRecorder()
		next.ServeHTTP(own, r)
		body, err := completeAnswer(input, own)
		if err != nil {
			c.t.Errorf("GitHub would not answer %s %s like the stand-in: %v", r.Method, r.URL, err)
		}
		maps.Copy(w.Header(), own.Header())
		w.WriteHeader(own.Code)
		_, _ = w.Write(body)
	})
}

func completeAnswer(input *openapi3filter.RequestValidationInput, own *httptest.ResponseRecorder) ([]byte, error) {
	body := own.Body.Bytes()
	described := input.Route.Operation.Responses.Status(own.Code)
	var answer any
	if described != nil && described.Value.Content.Get("application/json") != nil && json.Unmarshal(body, &answer) == nil {
		answer, err := complete(described.Value.Content.Get("application/json").Schema.Value, answer)
		if err != nil {
			return body, err
		}
		body, _ = json.Marshal(answer) // What was decoded encodes.
	}
	// The description leaves out some errors, such as a missing permission.
	options := &openapi3filter.Options{IncludeResponseStatus: own.Code < http.StatusBadRequest}
	response := &openapi3filter.ResponseValidationInput{RequestValidationInput: input, Status: own.Code, Header: own.Header(), Options: options}
	return body, openapi3filter.ValidateResponse(input.Request.Context(), response.SetBodyBytes(body))
}

// complete gives a value all that its schema requires. It refuses a field that the schema does not have, which the schemas
// themselves allow.
func complete(schema *openapi3.Schema, value any) (any, error) {
	var err error
	for _, variant := range slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf) {
		var completed any
		if completed, err = complete(variant.Value, value); err == nil && variant.Value.VisitJSON(completed) == nil {
			return completed, nil
		}
	}
	if err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case nil:
		return emptyOf(schema)
	case object:
		return completeFields(schema, value)
	case []any:
		items := slices.Clone(value)
		for i := 0; i < len(items) && err == nil && schema.Items != nil; i++ {
			items[i], err = complete(schema.Items.Value, items[i])
		}
		return items, err
	}
	return value, nil
}

func completeFields(schema *openapi3.Schema, given object) (fields object, err error) {
	fields = object{}
	for _, name := range slices.Concat(schema.Required, slices.Collect(maps.Keys(given))) {
		if schema.Properties[name] == nil {
			return nil, fmt.Errorf("%s has no field %q", cmp.Or(schema.Title, "the object"), name)
		}
		if fields[name], err = complete(schema.Properties[name].Value, given[name]); err != nil {
			return nil, err
		}
		if fields[name] == "" && strings.HasSuffix(name, "_at") { // Not every time is described as one.
			fields[name] = someTime
		}
	}
	return fields, nil
}

func emptyOf(schema *openapi3.Schema) (any, error) {
	switch {
	case schema.Nullable:
		return nil, nil
	case len(schema.Enum) > 0:
		return schema.Enum[0], nil
	case schema.Format == "date-time":
		return someTime, nil
	case schema.Type.Is("string"):
		return "", nil
	case schema.Type.Is("boolean"):
		return false, nil
	case schema.Type.Is("array"):
		return []any{}, nil
	case schema.Type.Is("object"):
		return completeFields(schema, nil)
	}
	return 0.0, nil
}

// WebhookExamples are GitHub's published payloads, by the name of their event.
func WebhookExamples(t testing.TB) map[string][]json.RawMessage {
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(Read(t, filepath.Join(Tool(t, "octokit"), "webhooks.json"))), &events))
	examples := map[string][]json.RawMessage{}
	for _, event := range events {
		examples[event.Name] = event.Examples
	}
	return examples
}
