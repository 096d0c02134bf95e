// Package server serves the live page of ecssim serve, and POST /api/run.
//
// It holds no model and no session: a request is a list of --set values, and its
// answer is what package run returns for them. The page's state is in its URL.
package server

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/ecssim/ecssim/internal/document"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/scenarios"
)

//go:embed web
var webFiles embed.FS

// NewRedactor returns the redactor for output that is made from the scenarios and the settings.
type NewRedactor func(loaded []*scenarios.Scenario, settings []string) *redact.Redactor

// Server serves one scenario file.
type Server struct {
	source      *source
	newRedactor NewRedactor
	clients     clientRegistry
}

// New loads the scenario at path. ctx bounds this load and later ones.
func New(ctx context.Context, path string, newRedactor NewRedactor) (*Server, error) {
	source := &source{ctx: ctx, path: path}
	if _, err := source.getSnapshot(); err != nil {
		return nil, err
	}
	return &Server{source: source, newRedactor: newRedactor}, nil
}

// Listen opens a port on the loopback interface. Port 0 selects a free one.
func Listen(port uint16) (net.Listener, error) {
	return net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
}

// Serve answers requests until ctx ends, and then cancels those in progress.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           restrictToLoopback(listener.Addr().(*net.TCPAddr).Port, s.newRouter()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) newRouter() http.Handler {
	pageFiles, _ := fs.Sub(webFiles, "web") // the directory is embedded
	router := http.NewServeMux()
	// The URLs mirror the source tree, so that the modules' relative imports work in both.
	router.Handle("GET /document/html/{name}", http.StripPrefix("/document/html", http.FileServerFS(document.GetAssets())))
	router.Handle("GET /server/web/{name}", http.StripPrefix("/server/web", http.FileServerFS(pageFiles)))
	router.Handle("GET /{$}", http.FileServerFS(pageFiles))
	router.HandleFunc("GET /api/file-changes", s.streamFileChanges)
	router.HandleFunc("POST /api/run", s.handleRun)
	router.HandleFunc("POST /api/page", s.handlePage)
	router.HandleFunc("POST /api/report", s.handleReport)
	return router
}

// restrictToLoopback refuses a request for another Host, as after DNS rebinding, or from another site's page.
func restrictToLoopback(port int, next http.Handler) http.Handler {
	hosts := []string{"127.0.0.1:" + strconv.Itoa(port), "localhost:" + strconv.Itoa(port)}
	if port == 80 { // clients omit the default port
		hosts = append(hosts, "127.0.0.1", "localhost")
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !slices.Contains(hosts, r.Host):
			writeError(w, statusError{http.StatusForbidden, fmt.Sprintf("Host must be %s or %s, got %q", hosts[0], hosts[1], r.Host)})
		case origin != "" && origin != "http://"+r.Host:
			writeError(w, statusError{http.StatusForbidden, fmt.Sprintf("Origin must be http://%s, got %q", r.Host, origin)})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// filePollInterval is the longest delay before a page notices that a file was saved.
const filePollInterval = 250 * time.Millisecond

// streamFileChanges sends the version of the scenario as a server-sent event, at once and after each change.
func (s *Server) streamFileChanges(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	ticker := time.NewTicker(filePollInterval)
	defer ticker.Stop()
	for sentVersion := ""; ; {
		if version := s.source.getVersion(); version != sentVersion {
			sentVersion = version
			fmt.Fprintf(w, "data: %s\n\n", version)
			http.NewResponseController(w).Flush()
		}
		select {
		case <-ticker.C:
		case <-r.Context().Done():
			return
		}
	}
}
