package rails

import (
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/ecssim/ecssim/internal/rails/ruby"
	"github.com/ecssim/ecssim/internal/repository"
)

// FuzzResolve gives every file the same text, and checks that each count is an Integer in range, unknown or nil.
func FuzzResolve(f *testing.F) {
	for _, text := range []string{
		"count = ENV.fetch(\"RAILS_MAX_THREADS\", 3)\nthreads count, count\nworkers 2\n",
		"default: &default\n  pool: <%= ENV.fetch(\"RAILS_MAX_THREADS\") { 5 } %>\nproduction:\n  primary: {<<: *default}\n  queue: {url: 'postgres://db/x?pool=2'}\n",
		"FROM a\nENV A=1\nCMD puma -t $A",
		"#!/bin/sh\nA=1 sidekiq -q a -c ${A:-2}",
		"workers:\n- queues: [a, b]\n  threads: 2\n:queues: [[a, 1]]\n:concurrency: 4",
		"    puma (6.4.3)\n    activerecord (8.1.0)",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fsys, files := fstest.MapFS{}, []repository.File{{Path: filepath.FromSlash("config/puma.rb"), Root: "."}}
		for _, path := range []string{"config/puma.rb", "config/database.yml", "config/sidekiq.yml", "config/queue.yml", "Gemfile.lock", "Dockerfile", "start.sh"} {
			fsys[path] = &fstest.MapFile{Data: []byte(text)}
		}
		applications, _ := FindApplications(fsys, nil, files, filepath.ToSlash)
		for _, application := range applications {
			for _, command := range []string{"", "start.sh", "sidekiq", "bin/jobs"} {
				var container Container
				if command != "" {
					container.Command = []ruby.Value{ruby.NewString(command, "the command")}
				}
				process := application.Resolve(container, command == "sidekiq" || command == "bin/jobs")
				for _, count := range []ruby.Value{process.Workers, process.Threads, process.Pool, process.ShutdownTimeout, process.PersistentTimeout} {
					if isInRange := count.Kind == ruby.Integer && count.Number >= 0 && count.Number <= maxCount; !isInRange && count.Kind != ruby.Unknown && count.Kind != ruby.Nil {
						t.Errorf("command %q: got %+v, expected a count from 0 to %d", command, count, maxCount)
					}
				}
			}
		}
	})
}
