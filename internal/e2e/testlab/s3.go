package testlab

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"
)

// The bucket, and the dummy keys that its server accepts.
const (
	S3Bucket    = "pulumi-state"
	S3AccessKey = "stackhand-test"
	S3SecretKey = "dummy-7f3b1c9e5a2d4086"
)

// S3 is a real MinIO server behind a proxy that can inject faults.
type S3 struct {
	// URL is the proxy's address, and so the endpoint that Pulumi sees.
	URL string

	job    *Job
	bucket string // the folder in which MinIO keeps the bucket
	minio  http.Handler

	mu       sync.Mutex
	choose   func(*http.Request) S3Fault
	requests int
}

// NewS3 starts a server with one empty bucket, and makes that the job's backend. settings are more variables for MinIO.
func NewS3(job *Job, settings ...string) *S3 {
	t := job.T
	t.Helper()
	dir := t.TempDir()
	data := filepath.Join(dir, "data")
	s := &S3{job: job, bucket: filepath.Join(data, S3Bucket)}
	// MinIO takes a folder for a bucket, which saves signing a request to create one.
	require.NoError(t, os.MkdirAll(s.bucket, 0o755))

	address := freeAddress(t)
	env := []string{
		"MINIO_ROOT_USER=" + S3AccessKey,
		"MINIO_ROOT_PASSWORD=" + S3SecretKey,
		"MINIO_UPDATE=off",
		"MINIO_CALLHOME_ENABLE=off",
		"MINIO_BROWSER=off",
	}
	server := startDaemon(t, dir, append(env, settings...), filepath.Join(Tool(t, "minio"), "minio"), "server", "--address", address.String(), data)
	t.Cleanup(func() { server.stop(t) })
	server.await(t, answersOK(address, "/minio/health/cluster"))

	// This proxy keeps the Host header, which is part of a request's signature.
	s.minio = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address.String()})
	s.URL = Serve(t, http.HandlerFunc(s.serve))

	job.Backend = s.BackendOf(S3Bucket)
	job.Env["AWS_ACCESS_KEY_ID"] = S3AccessKey
	job.Env["AWS_SECRET_ACCESS_KEY"] = S3SecretKey
	job.Env["AWS_REGION"] = "us-east-1"
	job.Env["AWS_EC2_METADATA_DISABLED"] = "true"
	return s
}

// BackendOf is the backend URL of any bucket on this server, whether it exists or not.
func (s *S3) BackendOf(bucket string) string {
	return fmt.Sprintf("s3://%s?endpoint=%s&use_path_style=true", bucket, s.URL)
}

// SetFault lets choose pick a fault for each request from now on, or nil for none. Its calls never overlap,
// and it must not call this S3's methods. SetFault(nil) ends all faults.
func (s *S3) SetFault(choose func(*http.Request) S3Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choose = choose
}

// Requests counts the requests so far, including those that met a fault.
func (s *S3) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// HasStack reports whether the bucket has the state of "project/stack".
func (s *S3) HasStack(key string) bool {
	return Exists(filepath.Join(s.bucket, ".pulumi", "stacks", key+".json"))
}

// Locks lists the keys of the bucket's lock objects.
func (s *S3) Locks() []string {
	// MinIO keeps an object as a folder with a file xl.meta.
	files, err := filepath.Glob(filepath.Join(s.bucket, ".pulumi", "locks", "*", "*", "*", "*.json", "xl.meta"))
	require.NoError(s.job.T, err)
	var keys []string
	for _, file := range files {
		key, err := filepath.Rel(s.bucket, filepath.Dir(file))
		require.NoError(s.job.T, err)
		keys = append(keys, filepath.ToSlash(key))
	}
	return keys
}

func (s *S3) serve(w http.ResponseWriter, r *http.Request) {
	fault := s.admit(r)
	if fault == nil {
		s.minio.ServeHTTP(w, r)
		return
	}
	fault(w, r, s.minio)
}

// admit counts a request and picks its fault.
func (s *S3) admit(r *http.Request) S3Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if s.choose == nil {
		return nil
	}
	return s.choose(r)
}
