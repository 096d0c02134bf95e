package importer

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// enterRepository writes files, by path, to a new repository, and makes it the working directory.
func enterRepository(t testing.TB, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	files = maps.Clone(files)
	files[".git/HEAD"] = ""
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// formatTaskDefinition returns a task definition named app. A variable is NAME=value, or NAME for a secret.
func formatTaskDefinition(command, variables string) string {
	container := object{"name": "app", "image": "shop", "command": strings.Fields(command), "portMappings": []object{{"containerPort": 3000}}}
	var environment, secrets []object
	for variable := range strings.FieldsSeq(variables) {
		if name, value, ok := strings.Cut(variable, "="); ok {
			environment = append(environment, object{"name": name, "value": value})
		} else {
			secrets = append(secrets, object{"name": name, "valueFrom": "arn:aws:ssm:::parameter/x"})
		}
	}
	container["environment"], container["secrets"] = environment, secrets
	text, _ := json.Marshal(object{"family": "app", "cpu": "2048", "memory": "4096", "containerDefinitions": []object{container}})
	return string(text)
}

// assertLines checks lines of `key = value # comment`, where the comment may be a prefix.
func (r importResult) assertLines(t *testing.T, lines ...string) {
	t.Helper()
	text := regexp.MustCompile(` +`).ReplaceAllString(r.Scenario, " ")
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line) {
			t.Errorf("no line starts with %s:\n%s", line, r.Scenario)
		}
	}
}

const (
	defaultPumaConfig     = "count = ENV.fetch(\"RAILS_MAX_THREADS\", 3)\nthreads count, count\n"
	defaultDatabaseConfig = "default: &default\n  adapter: postgresql\n  pool: <%= ENV.fetch(\"RAILS_MAX_THREADS\") { 5 } %>\n  password: hunter2\nproduction:\n  <<: *default\n"
	railsEightDatabase    = `default: &default
  max_connections: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
production:
  primary: &primary
    <<: *default
    password: <%= ENV["DATABASE_PASSWORD"] %>
  cache: {<<: *primary}
  queue: {<<: *primary}
  replica: {<<: *primary, replica: true}
`
)

type files = map[string]string

func TestApplicationPrecedence(t *testing.T) {
	for name, c := range map[string]struct {
		command, variables string
		files              files
		expected           []string
		note               string
	}{
		"own variables": {"bundle exec puma", "MAX_THREADS=16 DATABASE_POOL_SIZE=5", files{
			"config/puma.rb":      "count = ENV.fetch(\"MAX_THREADS\") { 5 }\nthreads count, count\nworkers ENV.fetch(\"WEB_CONCURRENCY\", 2)\n",
			"config/database.yml": "production:\n  pool: <%= ENV.fetch(\"DATABASE_POOL_SIZE\", 10) %>\n"},
			[]string{"workers = 2 # read: config/puma.rb:3", "threads = 16 # read: config/puma.rb:2, with MAX_THREADS at task.json:1", "pool = 5 # read: config/database.yml:2"}, ""},
		"Puma reads WEB_CONCURRENCY itself": {"bin/rails server", "WEB_CONCURRENCY=4", files{"config/puma.rb": defaultPumaConfig + "persistent_timeout 75", "config/database.yml": defaultDatabaseConfig,
			"Gemfile.lock": "GEM\n  specs:\n    activerecord (7.2.2.1)\n      puma (>= 1)\n    puma (6.4.3-java)\n"},
			[]string{"workers = 4 # read: WEB_CONCURRENCY", "threads = 3 # read", "pool = 5 # read", `puma_version = "6.4.3" # read: Gemfile.lock:5`, `rails_version = "7.2.2.1"`, `persistent_timeout = "75s"`}, ""},
		"the file wins over variables": {"puma", "WEB_CONCURRENCY=4 RAILS_MAX_THREADS=9", files{"config/puma.rb": "workers 0\nthreads 1, 7"}, []string{"workers = 1 # read", "threads = 7 # read"}, ""},
		"flags win over the file":      {"puma -w3 --threads=2:12", "", files{"config/puma.rb": "workers 2\nthreads 1, 7"}, []string{"workers = 3 # read: the command", "threads = 12 # read"}, ""},
		"the environment's file":       {"puma", "RAILS_ENV=staging", files{"config/puma.rb": defaultPumaConfig, "config/puma/staging.rb": "threads 6, 6"}, []string{"threads = 6 # read: config/puma/staging.rb:1"}, ""},
		"-C":                           {"puma -C /app/config/web.rb", "", files{"config/puma.rb": defaultPumaConfig, "config/web.rb": "threads 6, 6"}, []string{"threads = 6 # read: config/web.rb:1"}, ""},
		"-C of a missing file":         {"puma -C /etc/web.rb", "", files{"config/puma.rb": defaultPumaConfig}, []string{"threads = 3 # assumed"}, "is not in the repository"},
		"auto":                         {"puma", "WEB_CONCURRENCY=auto", files{"config/puma.rb": defaultPumaConfig}, []string{"workers = 2 # assumed"}, "one for each vCPU"},
		"a secret": {"puma", "RAILS_MAX_THREADS", files{"config/puma.rb": defaultPumaConfig, "config/database.yml": defaultDatabaseConfig},
			[]string{"threads = 3 # assumed", "pool = 3 # assumed"}, "threads, pool of app, because RAILS_MAX_THREADS at task.json:1 is a secret"},
		"text for a number": {"puma", "RAILS_MAX_THREADS=hunter2", files{"config/puma.rb": defaultPumaConfig}, []string{"threads = 3 # assumed"}, "is not an integer"},
		"arbitrary Ruby":    {"puma", "", files{"config/puma.rb": defaultPumaConfig + "workers Settings.workers"}, []string{"workers = 2 # assumed: one for each vCPU", "threads = 3 # read"}, "config/puma.rb:3 has Ruby"},
		"dotenv":            {"puma", "", files{"config/puma.rb": defaultPumaConfig, ".env.production": "RAILS_MAX_THREADS=9"}, []string{"threads = 3 # assumed"}, ".env.production:1"},
		"Dockerfile": {"", "WEB_CONCURRENCY=3", files{"config/puma.rb": defaultPumaConfig, "config/database.yml": defaultDatabaseConfig,
			"Dockerfile": "FROM ruby AS base\nENV WEB_CONCURRENCY=9 \\\n  RAILS_MAX_THREADS=\"6\"\nFROM ruby AS build\nENV RAILS_MAX_THREADS 1\nFROM base\nCMD puma -t ${T:-10}\n"},
			[]string{"workers = 3 # read", "threads = 10 # read: Dockerfile:7", "pool = 6 # read: config/database.yml:3, with RAILS_MAX_THREADS at Dockerfile:2"}, ""},
		"a script": {"./start.sh", "", files{"config/puma.rb": defaultPumaConfig, "start.sh": "#!/bin/sh\nexport RAILS_MAX_THREADS=7\necho sidekiq\nexec puma \\\n -w 5\n"},
			[]string{"workers = 5 # read: start.sh:5", "threads = 7 # assumed"}, "start.sh:2 may set RAILS_MAX_THREADS"},
		"pool in DATABASE_URL":             {"puma", "DATABASE_URL=postgres://u:hunter2@db/x?pool=12", files{"config/database.yml": defaultDatabaseConfig}, []string{"pool = 12 # read: DATABASE_URL"}, ""},
		"no pool":                          {"puma", "RAILS_MAX_THREADS=9", files{"config/database.yml": "production:\n  adapter: mysql2\n"}, []string{"pool = 5 # read: Active Record's default", `engine = "mysql"`}, ""},
		"a later merge key":                {"puma", "", files{"config/database.yml": "a: &a\n  pool: 7\nproduction:\n  pool: 9\n  <<: *a\n"}, []string{"pool = 7 # read: config/database.yml:2"}, ""},
		"a conditional pool":               {"puma", "", files{"config/database.yml": "production:\n<% if Settings.large? %>\n  pool: 7\n<% else %>\n  pool: 9\n<% end %>"}, []string{"pool = 5 # assumed"}, "config/database.yml:2 has Ruby"},
		"Sidekiq.server?":                  {"sidekiq", "", files{"config/database.yml": "production:\n  pool: <%= Sidekiq.server? ? 7 : 9 %>"}, []string{"pool = 7 # read"}, ""},
		"max_connections before Rails 8.1": {"puma", "", files{"config/database.yml": "production:\n  max_connections: 9", "Gemfile.lock": "    activerecord (8.0.2)"}, []string{"pool = 5 # read"}, ""},
		"puma.rb sets the pool's variable": {"puma", "", files{"config/puma.rb": "ENV['RAILS_MAX_THREADS'] ||= '8'", "config/database.yml": defaultDatabaseConfig}, []string{"pool = 5 # assumed"}, "config/puma.rb:1"},
		"invalid YAML":                     {"puma", "", files{"config/database.yml": "production:\n  password: *hunter2\n"}, []string{"pool = 5 # assumed"}, "is not valid YAML"},
		"several databases": {"puma", "DATABASE_PASSWORD", files{"config/puma.rb": defaultPumaConfig, "config/database.yml": railsEightDatabase},
			[]string{"pool = 5 # read: config/database.yml:2", "extra_connections_per_worker = 6 # assumed"}, "Not modelled: the replicas"},
		"Sidekiq's file": {"bundle exec sidekiq", "RAILS_MAX_THREADS=4", files{"config/database.yml": defaultDatabaseConfig, "config/sidekiq.yml": ":concurrency: 3\n:timeout: 8\nproduction:\n  :concurrency: 20\n:queues:\n  - urgent\n  - default\n"},
			[]string{`kind = "worker"`, "threads = 20 # read: config/sidekiq.yml:4", "pool = 4 # read", `stop_timeout = "8s"`, `queues = ["urgent", "default"] # read: config/sidekiq.yml:6`}, ""},
		"Sidekiq's flags":    {"sidekiq -c 7 -q a -q b -t 90", "", files{"config/sidekiq.yml": "concurrency: 3\nqueues: [c]"}, []string{"threads = 7 # read", `queues = ["a", "b"]`, `stop_timeout = "30s"`}, ""},
		"Sidekiq's variable": {"sidekiq", "RAILS_MAX_THREADS=4", files{"config/sidekiq.yml": "queues:\n- [a, 2]\n- b"}, []string{"threads = 4 # read"}, "the weights"},
		"Solid Queue": {"bin/jobs", "JOB_CONCURRENCY=2", files{"config/database.yml": defaultDatabaseConfig, "config/queue.yml": "production:\n  workers:\n    - queues: '*'\n      threads: 4\n      processes: <%= ENV.fetch('JOB_CONCURRENCY', 1) %>\n"},
			[]string{"workers = 2 # read: config/queue.yml:5", "threads = 4 # read", "extra_connections_per_worker = 2 # read", `stop_timeout = "5s" # read`}, ""},
		"Passenger": {"bundle exec passenger start", "PASSENGER_MAX_POOL_SIZE=12 RAILS_MAX_THREADS=5", files{}, []string{"workers = 12 # read", "threads = 1 # read"}, "Passenger"},
		"Unicorn":   {"unicorn -c config/unicorn.rb", "", files{"config/unicorn.rb": "worker_processes 6"}, []string{"workers = 6 # read: config/unicorn.rb:1", "threads = 1 # read"}, "Unicorn"},
		"Falcon":    {"falcon host", "RAILS_MAX_THREADS=5", files{"config/puma.rb": defaultPumaConfig}, []string{"threads = 3 # assumed"}, "Not modelled: Falcon"},
		"not Ruby":  {"node server.js", "", files{"config/puma.rb": "threads 9, 9"}, []string{"threads = 3 # assumed"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["task.json"] = formatTaskDefinition(c.command, c.variables)
			enterRepository(t, c.files)
			r := mustImport(t, Options{}, ".")
			r.assertLines(t, c.expected...)
			r.assertNotes(t, c.note)
		})
	}
}

func TestApplicationWithoutInfrastructure(t *testing.T) {
	enterRepository(t, files{"config/puma.rb": "threads 8, 8", "config/database.yml": defaultDatabaseConfig, "config/sidekiq.yml": ":concurrency: 3", "config/routes.rb": "x"})
	for _, path := range []string{".", "config", "config/puma.rb"} {
		mustImport(t, Options{}, path).assertValues(t, 0, "service.web.threads = 8\nservice.web.pool = 5\nservice.jobs.threads = 3")
	}
}

func TestApplicationFilesOutsideTheRepositoryAreNotRead(t *testing.T) {
	outside := writeFile(t, "puma.rb", "threads 77, 77")
	enterRepository(t, files{"task.json": formatTaskDefinition("puma -C "+outside, ""), "config/database.yml": defaultDatabaseConfig})
	if err := os.Symlink(outside, "config/puma.rb"); err != nil {
		t.Skip(err)
	}
	if r := mustImport(t, Options{}, "."); strings.Contains(r.Scenario, "threads = 77") {
		t.Errorf("read %s:\n%s", outside, r.Scenario)
	}
}
