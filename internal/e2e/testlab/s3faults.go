package testlab

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
)

// S3Fault answers a request in the bucket's place. forward would give the real answer.
type S3Fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// S3Refuse answers with one of S3's errors, such as 503 and "SlowDown". The bucket never sees the request.
func S3Refuse(status int, code string) S3Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		discardBody(r)
		w.Header().Set("Content-Type", "application/xml")
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, http.StatusText(status))
	}
}

// S3Reset resets the connection. The bucket never sees the request.
func S3Reset(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	discardBody(r)
	resetConnection(w)
}

// S3Stall says nothing until the client gives up or the test ends.
func S3Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	// Go's server notices that a client has left only once the body has been read.
	discardBody(r)
	<-r.Context().Done()
}

// S3LoseReply lets the request take effect, and resets the connection instead of saying so.
func S3LoseReply(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	forward.ServeHTTP(httptest.NewRecorder(), r)
	resetConnection(w)
}

func discardBody(r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
}

func resetConnection(w http.ResponseWriter) {
	connection, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	// With no time to linger, closing sends a reset and not an orderly end.
	_ = connection.(*net.TCPConn).SetLinger(0)
	_ = connection.Close()
}
