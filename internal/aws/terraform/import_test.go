package terraform_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/terraform"
	"github.com/ecssim/ecssim/internal/importer"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/repository"
)

// createRepository writes a txtar archive to a new repository, and makes that the working directory.
// In the archive, TARGET(min, max) stands for a scalable target of the service web.
func createRepository(t *testing.T, archive string) {
	t.Helper()
	archive = regexp.MustCompile(`TARGET\(([^,]*), (.*)\)`).ReplaceAllString(archive, `resource "aws_appautoscaling_target" "web" {
  min_capacity = $1
  max_capacity = $2
  resource_id  = "service/shop/web"
}`)
	directory := filepath.Join(t.TempDir(), "repository")
	for _, file := range txtar.Parse([]byte("-- .git/config --\n5\n" + archive)).Files {
		path := filepath.Join(directory, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, file.Data, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(directory)
}

var commentPattern = regexp.MustCompile(`(?m) *#.*$`)

// runImport returns the scenario without its comments followed by the notes, or else the error.
func runImport(t *testing.T, options terraform.Options, paths ...string) string {
	result, err := importer.Import(t.Context(), paths, importer.Options{Terraform: options})
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	return commentPattern.ReplaceAllString(result.Scenario, "") + strings.Join(result.Notes, "\n")
}

// assertContains checks each fragment. One that starts with ! must be absent.
func assertContains(t *testing.T, output string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if text, isNegated := strings.CutPrefix(fragment, "!"); strings.Contains(output, text) == isNegated {
			t.Errorf("expected %q in:\n%s", fragment, output)
		}
	}
}

func TestSourceAndPlanImportToSameScenario(t *testing.T) {
	importKeys := func(path string) []string {
		result, err := importer.Import(t.Context(), []string{path}, importer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return strings.Fields(commentPattern.ReplaceAllString(result.Scenario, ""))
	}
	source := importKeys("testdata/shop")
	if difference := cmp.Diff(importKeys("testdata/shop-plan.json"), source); difference != "" {
		t.Errorf("-plan +source:\n%s", difference)
	}
	assertContains(t, strings.Join(source, " "), "[service.shop-prod-jobs]", "max_tasks = 24", "threads = 7", `idle_timeout = "90s"`,
		"[policy.daily-1]", "{ above = 2.3, change = 4 }")
}

func TestValuesHaveThePositionWhereTheyAreWritten(t *testing.T) {
	files, _ := repository.ListFiles(inputfile.OS, []string{"testdata/shop"})
	inventory, err := aws.ReadInventory(t.Context(), inputfile.OS, files, aws.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, r := range inventory.Current {
		for _, path := range [][]string{{"MaxCapacity"}, {"Memory"}, {"IdleTimeout"}, {"Schedule"}, {"ContainerDefinitions", "StopTimeout"}} {
			if value := r.Get(path...); value != nil {
				file, line := r.Locate(value)
				lines = append(lines, fmt.Sprintf("%s %s:%d", value.Text, strings.TrimPrefix(filepath.ToSlash(file), "testdata/shop/"), line))
			}
		}
	}
	assertContains(t, strings.Join(lines, "\n")+"\n", "24 terraform.tfvars:7\n", "6 main.tf:16\n", "4096 modules/service/main.tf:12\n",
		"90 main_override.tf:2\n", "cron(0 7 * * ? *) schedule.tf.json:11\n", "45 templates/containers.json.tftpl:8\n")
}

func TestOnlyRootModuleIsFound(t *testing.T) {
	createRepository(t, `
-- envs/prod/main.tf --
module "web" {
  source = "../../modules/service"
  most   = 12
}
-- modules/service/main.tf --
variable "most" {}
TARGET(2, var.most)
-- modules/service/examples/basic/main.tf --
module "web" {
  source = "../.."
  most   = 99
}
-- modules/unused/main.tf --
TARGET(9, 99)
-- dns/broken.tf --
resource "aws_route53_zone" {{{
-- Gemfile --
-- spec/stack.yaml --
Resources: {Service: {Type: "AWS::ECS::Service"}}
-- config/broken.yml --
role: arn:aws:iam: [<%= x %>
-- config/services.json --
{"services": [{"name": "mail"}]}
-- config/usage.csv --
time,requests
2026-03-02T00:00:00Z,1
2026-03-02T00:01:00Z,2
-- envs/prod/old-plan.json --
{"format_version": "1.2", "planned_values": {"root_module": {}}}
`)
	assertContains(t, runImport(t, terraform.Options{}, "."), "min_tasks = 2\n", "max_tasks = 12\n", "!99", "!Skipped", "!usage.csv", "!unnamed", "!plan")
}

func TestRootModuleWithoutServiceIsReadWhenNamed(t *testing.T) {
	createRepository(t, "-- web/main.tf --\nTARGET(2, 12)\n-- data/main.tf --\nvariable \"size\" {}\nresource \"aws_db_instance\" \"main\" { count = var.size }\n")
	assertContains(t, runImport(t, terraform.Options{}, "."), "max_tasks = 12\n", "with no ECS service: data.", "!var.size")
	assertContains(t, runImport(t, terraform.Options{}, ".", "data"), "max_tasks = 12\n", "!with no ECS service", "var.size")
}

func TestEnvironmentsAreListed(t *testing.T) {
	for name, c := range map[string]struct {
		archive  string
		commands []string
		paths    []string
		options  terraform.Options // selects the environment with 12 tasks
	}{
		"directories": {"-- envs/prod/main.tf --\nTARGET(2, 12)\n-- envs/test/main.tf --\nTARGET(1, 2)\n-- Gemfile --\n",
			[]string{". envs/prod", ". envs/test"}, []string{".", "envs/prod"}, terraform.Options{}},
		"variables files": {`
-- web/main.tf --
variable "least" {}
variable "most" { default = 1 }
TARGET(var.least, var.most)
-- vars/common.tfvars --
least = 1
-- vars/prod.tfvars.json --
{"most": 12}
-- vars/it's staging.tfvars --
most = 3
-- vars/state.tfvars --
bucket = "state"
`, []string{`web --var-file vars/common.tfvars --var-file 'vars/it'\''s staging.tfvars'`, "web --var-file vars/common.tfvars --var-file vars/prod.tfvars.json"},
			[]string{"web"}, terraform.Options{Inputs: []terraform.Input{{File: "vars/common.tfvars"}, {File: "vars/prod.tfvars.json"}}}},
		"workspaces": {"-- main.tf --\nTARGET(1, terraform.workspace == \"prod\" ? 12 : 2)\n",
			[]string{". --workspace default", ". --workspace prod"}, []string{"."}, terraform.Options{Workspace: "prod"}},
		"variable": {"-- main.tf --\nvariable \"env\" {}\nlocals {\n most = { prod = 12, qa = 2 }\n}\nTARGET(1, local.most[var.env])\n",
			[]string{". --var env=prod", ". --var env=qa"}, []string{"."}, terraform.Options{Inputs: []terraform.Input{{Name: "env", Value: "prod"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			createRepository(t, c.archive)
			_, actual, _ := strings.Cut(filepath.ToSlash(runImport(t, terraform.Options{}, ".")), "Choose one:")
			if expected := "\n  ecssim import " + strings.Join(c.commands, "\n  ecssim import ") + "\n"; actual != expected {
				t.Errorf("commands:%s\nexpected:%s", actual, expected)
			}
			assertContains(t, runImport(t, c.options, c.paths...), "max_tasks = 12\n")
		})
	}
}

func TestVariablePrecedence(t *testing.T) {
	createRepository(t, `
-- main.tf --
variable "limits" { type = object({ least = optional(number, 2), most = number }) }
TARGET(var.limits.least, var.limits.most)
-- terraform.tfvars --
limits = { least = 1, most = 10 }
-- a.auto.tfvars --
limits = { most = 11 }
-- b.auto.tfvars --
limits = { most = 12 }
-- peak.tfvars --
limits = { most = 13 }
`)
	file, flag := terraform.Input{File: "peak.tfvars"}, terraform.Input{Name: "limits", Value: "{ most = 14 }"}
	assertContains(t, runImport(t, terraform.Options{}, "."), "min_tasks = 2\n", "max_tasks = 12\n", "Not read: peak.tfvars")
	assertContains(t, runImport(t, terraform.Options{}, "main.tf", "peak.tfvars"), "max_tasks = 13\n")
	assertContains(t, runImport(t, terraform.Options{Inputs: []terraform.Input{flag, file}}, "."), "max_tasks = 13\n")
	assertContains(t, runImport(t, terraform.Options{Inputs: []terraform.Input{file, flag}}, "."), "max_tasks = 14\n")
	assertContains(t, runImport(t, terraform.Options{Inputs: []terraform.Input{{Name: "limit", Value: "1"}}}, "."), "error: --var limit:")
	assertContains(t, runImport(t, terraform.Options{Inputs: []terraform.Input{{Name: "limits", Value: "1"}}}, "."), "error: --var limits:")
}

func TestRemoteModule(t *testing.T) {
	const call = `
-- main.tf --
module "web" {
  source = "git::https://deploy:hunter2@example.com/ecs-service.git?ref=v1"
  most   = 12
}
`
	createRepository(t, call)
	assertContains(t, runImport(t, terraform.Options{}, "."), `module "web" at main.tf:1`, "example.com/ecs-service.git", "terraform init", "!hunter2")
	createRepository(t, call+"variable \"n\" {}\n-- live.tfvars --\nn = 1\n-- staging.tfvars --\nn = 2\n")
	assertContains(t, runImport(t, terraform.Options{}, "."), "--var-file live.tfvars", `module "web" at main.tf:1`, "terraform init", "!hunter2")
	createRepository(t, call+`
-- .terraform/modules/modules.json --
{"Modules": [{"Key": "", "Source": "", "Dir": "."}, {"Key": "web", "Dir": ".terraform/modules/web"}, {"Key": "web.scaling", "Dir": ".terraform/modules/web.scaling"}]}
-- .terraform/modules/web/main.tf --
variable "most" {}
module "scaling" {
  source = "example/scaling/aws"
  most   = var.most
}
-- .terraform/modules/web.scaling/main.tf --
variable "most" {}
TARGET(2, var.most)
`)
	assertContains(t, runImport(t, terraform.Options{}, "."), "max_tasks = 12\n", "!terraform init")
}

func TestUnresolvedValuesAreNamed(t *testing.T) {
	createRepository(t, `
-- main.tf --
variable "most" {}
variable "has_schedule" {}
data "aws_ssm_parameter" "least" { name = "least" }
TARGET(data.aws_ssm_parameter.least.value, var.most * 2)
resource "aws_appautoscaling_scheduled_action" "night" { count = var.has_schedule ? 1 : 0 }
`)
	assertContains(t, runImport(t, terraform.Options{}, "."), "var.most at main.tf:1, which has no value (give it with --var most=VALUE",
		"data.aws_ssm_parameter.least at main.tf:3", "Left out: aws_appautoscaling_scheduled_action.night at main.tf:9", "--var has_schedule=VALUE")
}

func TestReferencesLinkServicesWithSameName(t *testing.T) {
	createRepository(t, `
-- main.tf --
variable "image" {}
locals {
  sizes = { blue = 512, green = 1024 }
}
data "template_file" "containers" {
  template = file("containers.json")
  vars     = { image = var.image, threads = 9 }
}
resource "aws_ecs_cluster" "main" { for_each = local.sizes }
resource "aws_ecs_task_definition" "web" {
  for_each              = local.sizes
  cpu                   = each.value
  container_definitions = data.template_file.containers.rendered
}
resource "aws_ecs_service" "web" {
  for_each        = aws_ecs_task_definition.web
  name            = "web"
  cluster         = aws_ecs_cluster.main[each.key].id
  task_definition = "${each.value.family}:${max(each.value.revision, 1)}"
}
resource "aws_appautoscaling_target" "web" {
  for_each     = local.sizes
  min_capacity = 1
  max_capacity = each.value / 128
  resource_id  = "service/${each.key}/${aws_ecs_service.web[each.key].name}"
}
-- containers.json --
[{"name": "app", "image": "${image}", "portMappings": [{}], "environment": [{"name": "RAILS_MAX_THREADS", "value": "${threads}"}]}]
`)
	output := runImport(t, terraform.Options{}, ".")
	if !regexp.MustCompile(`(?s)cpu = 512\n.*max_tasks = 4\n.*threads = 9\n.*cpu = 1024\n.*max_tasks = 8\n`).MatchString(output) || strings.Contains(output, "linked") {
		t.Errorf("expected 512 CPU units with 4 tasks and 9 threads, then 1024 with 8:\n%s", output)
	}
}

func TestNothingOutsideRepositoryIsRead(t *testing.T) {
	for _, expression := range []string{`file("../outside/size")`, `file("link/size")`, `file(abspath("../outside/size"))`,
		`file(".git/config")`, `templatefile("../outside/size", {})`, "module.outside.size", "module.linked.size"} {
		createRepository(t, `
-- ../outside/size --
5
-- ../outside/main.tf --
output "size" { value = 5 }
-- main.tf --
module "outside" { source = "../outside" }
module "linked" { source = "./link" }
TARGET(1, `+expression+`)
`)
		if err := os.Symlink("../outside", "link"); err != nil {
			t.Skip(err)
		}
		assertContains(t, runImport(t, terraform.Options{}, "."), "outside the repository", "!max_tasks = 5\n")
	}
}

func TestSecretsDoNotReachOutput(t *testing.T) {
	const source = `
-- main.tf --
variable "token" { sensitive = true }
variable "password" {}
resource "aws_ecs_service" "web" {
  name            = "web-${var.token}"
  task_definition = aws_ecs_task_definition.web.arn
  desired_count   = EXPRESSION
}
resource "aws_ecs_task_definition" "web" {
  container_definitions = sensitive(jsonencode([{ environment = [
    { name = "DATABASE_URL", value = "postgres://app:${var.password}@db" },
    { name = "WEB_CONCURRENCY", value = var.password },
    { name = "RAILS_MAX_THREADS", value = "9" },
  ] }]))
}
-- terraform.tfvars --
token    = "hunter2"
password = "hunter2"
`
	createRepository(t, strings.Replace(source, "EXPRESSION", "3", 1))
	assertContains(t, runImport(t, terraform.Options{}, "."), "tasks = 3\n", "threads = 9\n", "!hunter2")
	for _, expression := range []string{"var.password", "tonumber(var.password)", "{}[var.password]", "file(var.password)",
		`regex("(${var.password}", "")`, "jsondecode(var.password)"} {
		createRepository(t, strings.Replace(source, "EXPRESSION", expression, 1))
		assertContains(t, runImport(t, terraform.Options{}, "."), "DesiredCount", "!hunter2")
	}
	for _, line := range []string{`other = "hunter2`, `other = "${hunter2 hunter2}"`, `other = "\hunter2"`, `other = hunter2 hunter2`} {
		createRepository(t, strings.Replace(source, "EXPRESSION", "3", 1)+line+"\n")
		assertContains(t, runImport(t, terraform.Options{}, "."), "error: terraform.tfvars:3: not valid HCL", "!hunter2")
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for archive, expected := range map[string]string{
		"TARGET(1, 2)\n#" + strings.Repeat("x", 1<<20):         "main.tf: the file is too large",
		"TARGET(1, 2)\n#" + strings.Repeat("x", 5<<20):         "main.tf: the file is too large",
		"TARGET(1, " + strings.Repeat("(", 30_000) + ")":       "limit of 200 nested brackets",
		"TARGET(1, 2)\nmodule \"m\" { source = \"./\" }":       "limit of 20;",
		"resource \"aws_ecs_service\" \"web\" { count = 1e9 }": "limit of 10000 instances",
		`TARGET(1, length(format("%999999999d", 1)))`:          "limit of 4 MiB",
	} {
		createRepository(t, "-- main.tf --\n"+archive)
		assertContains(t, runImport(t, terraform.Options{}, "."), "error: ", expected)
	}
}

func TestCancelledContextEndsImport(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	files, _ := repository.ListFiles(inputfile.OS, []string{"testdata/shop"})
	_, err := terraform.Read(ctx, inputfile.OS, files, terraform.Options{}, func(string) bool {
		cancel()
		return true
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error %v, expected %v", err, context.Canceled)
	}
}
