package testlab

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestContractRefusesWhatGitHubWould(t *testing.T) {
	const statuses = "/repos/a/b/statuses/c"
	for _, one := range []struct {
		path, body string
		status     int
		answer     object
		complaint  string
	}{
		{statuses, `{"state": "pending"}`, http.StatusCreated, object{"state": "pending"}, "^$"},
		{statuses, `{"state": "done"}`, http.StatusCreated, nil, "does not allow"},
		{statuses + "?force=true", `{"state": "pending"}`, http.StatusCreated, nil, "no parameter"},
		{"/repos/a/b/verdicts", `{}`, http.StatusCreated, nil, "does not allow"},
		{statuses, `{"state": "pending"}`, http.StatusOK, nil, "would not answer"},
		{statuses, `{"state": "pending"}`, http.StatusCreated, object{"id": "one"}, "would not answer"},
		{statuses, `{"state": "pending"}`, http.StatusCreated, object{"colour": "red"}, "has no field"},
	} {
		said := &complaints{TB: t}
		described := newContract(said)
		request := httptest.NewRequest(http.MethodPost, one.path, strings.NewReader(one.body))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("X-GitHub-Api-Version", APIVersion)
		described.answering(described.checkRequest(request), Answer(one.status, one.answer)).ServeHTTP(httptest.NewRecorder(), request)
		assert.Regexp(t, one.complaint, said.text, one)
	}
}
