package server

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"sync"

	"github.com/ecssim/ecssim/scenarios"
)

// source loads the scenario again whenever one of its files changes.
type source struct {
	ctx  context.Context // of the server, because a load outlasts the request that started it
	path string

	mutex    sync.Mutex
	files    *trackedFS // of the latest load
	version  string     // identifies the latest load
	loadErr  error      // of the latest load
	snapshot *snapshot  // of the latest load that succeeded
}

// snapshot is one version of the scenario, with the results that were simulated from it.
type snapshot struct {
	scenario *scenarios.Scenario
	results  resultCache
}

// getSnapshot returns the latest valid scenario. The error is that of the files as they are now.
func (s *source) getSnapshot() (*snapshot, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reloadIfChanged()
	return s.snapshot, s.loadErr
}

func (s *source) getVersion() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reloadIfChanged()
	return s.version
}

func (s *source) reloadIfChanged() {
	if s.files != nil && !s.files.hasChanged() {
		return
	}
	s.files, s.version = newTrackedFS(), rand.Text()
	scenario, err := scenarios.LoadContext(s.ctx, s.path, scenarios.Options{FS: s.files})
	s.files.restrictTo(filepath.Dir(s.path))
	if s.loadErr = err; err == nil {
		s.snapshot = &snapshot{scenario: scenario}
	}
}
