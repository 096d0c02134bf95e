package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// FuzzRequest checks that no body makes a handler panic, or answer with a status that docs/serve.md does not list.
func FuzzRequest(f *testing.F) {
	for _, body := range []string{
		`{"set": ["threads=2", "traffic=3x"], "runs": 1, "variants": ["base"], "client": "a"}`,
		`{"set": ["event.0={type=kill_tasks,at=10s,share=0.33}", "service.app.endpoint.page.db=5ms"]}`,
		`{"set": ["min_tasks=1", "max_tasks=4", "policy.cpu={type=target_tracking,metric=cpu,target=50}"]}`,
		`{"set": ["traffic.file=absent.csv"], "baseline": "base"}`,
		`{"pins": [{"name": "<b>", "variant": "base", "set": ["duration=1s"]}, {"set": ["workers=2"]}]}`,
	} {
		f.Add(body)
	}
	path := filepath.Join(f.TempDir(), "test.toml")
	saveFile(f, path, strings.Replace(steadyScenario, "5m", "20s", 1))
	server, err := New(f.Context(), path, newEmptyRedactor)
	if err != nil {
		f.Fatal(err)
	}
	router := server.newRouter()
	f.Fuzz(func(t *testing.T, body string) {
		for _, route := range []string{"/api/run", "/api/page", "/api/report"} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second) // a valid request may take a minute
			defer cancel()
			response := httptest.NewRecorder()
			router.ServeHTTP(response, httptest.NewRequestWithContext(ctx, "POST", route, strings.NewReader(body)))
			isRefused := response.Code == http.StatusBadRequest || response.Code == http.StatusRequestEntityTooLarge
			if response.Code != http.StatusOK && !isRefused || response.Body.Len() == 0 {
				t.Errorf("%s: status %d with %d bytes, expected 200, 400 or 413 with a body", route, response.Code, response.Body.Len())
			}
		}
	})
}
