package importer

import (
	"os"
	"strings"
	"testing"
)

func assertImportFails(t *testing.T, expected string, paths ...string) {
	t.Helper()
	if _, err := Import(t.Context(), paths, Options{}); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("the error is %v, expected %q", err, expected)
	}
}

const (
	ecspressoConfig = "cluster: shop\nservice: web\nservice_definition: service.json\ntask_definition: task.json\n"
	ecspressoTask   = `{"family": "web", "cpu": "{{ env "CPU" "512" }}", "memory": "1024", "containerDefinitions": [{"name": "app",
	"image": "shop:{{ must_env ` + "`TAG`" + ` }}", "portMappings": [{"containerPort": {{ must_env "PORT" }} }],
	"environment": [{"name": "RAILS_MAX_THREADS", "value": "8"}, {"name": "WEB_CONCURRENCY", "value": "{{ must_env "N" }}"}]}]}`
)

func TestEcspressoJSON(t *testing.T) {
	t.Setenv("N", "9")
	enterRepository(t, files{"ecs/ecspresso.yml": ecspressoConfig, "ecs/service.json": `{"desiredCount": 3, "launchType": "FARGATE"}`, "ecs/task.json": ecspressoTask})
	r := mustImport(t, Options{}, "ecs")
	r.assertLines(t, "[service.web]", "cpu = 512 # read: ecs/task.json:1", "memory = 1024", "tasks = 3", "threads = 8 # read: RAILS_MAX_THREADS at ecs/task.json:3", "workers = 1 # assumed")
	r.assertNotes(t, "--parameter N=VALUE", "variables of ecspresso's")
	mustImport(t, Options{Parameters: map[string]string{"N": "2", "CPU": "256"}}, "ecs/ecspresso.yml").assertValues(t, 0, ".workers = 2\n.cpu = 256")
	mustImport(t, Options{}, "ecs/task.json").assertValues(t, 0, "service.web.cpu = 512\n.threads = 8")
}

func TestEcspressoJsonnetKeepsKnownValuesBesideUnknownOnes(t *testing.T) {
	enterRepository(t, files{
		"size.libsonnet":    "{ cpu: 256 * 4 }",
		"ecspresso.jsonnet": "{ cluster: 'shop', service: 'web', task_definition: 'task.jsonnet' }",
		"task.jsonnet": `local must_env = std.native('must_env');
		{ cpu: (import 'size.libsonnet').cpu, memory: std.native('env')('MEMORY', 2048), containerDefinitions: [{ command: ['puma'], image: std.extVar('TAG') + '{{ ssm "x" }}',
		  environment: [{ name: 'RAILS_MAX_THREADS', value: '8' }, { name: 'WEB_CONCURRENCY', value: if must_env('STAGE') == 'live' then '4' else '2' }] }] }`,
	})
	mustImport(t, Options{}, ".").assertLines(t, "cpu = 1024 # read: task.jsonnet\n", "memory = 2048", "threads = 8 # read", "workers = 1 # assumed")
	mustImport(t, Options{Parameters: map[string]string{"STAGE": "live", "TAG": "1"}}, ".").assertLines(t, "workers = 4 # read")
}

func TestJsonnetErrors(t *testing.T) {
	outside := writeFile(t, "secret.txt", "hunter2")
	for source, expected := range map[string]string{
		"{ family: importstr '" + outside + "' }": "outside the repository",
		"local f(n) = 1 + f(n + 1); f(0)":         "limit of 500 stack frames",
		"{\n cpu: 1 2 }":                          "task.jsonnet:2: not valid Jsonnet",
		"{\n cpu: error 'hunter2' }":              "task.jsonnet:2: the Jsonnet does not evaluate",
	} {
		enterRepository(t, files{"task.jsonnet": source})
		assertImportFails(t, expected, "task.jsonnet")
	}
}

func TestEcspressoEnvironmentsAreListed(t *testing.T) {
	repository := files{}
	for _, name := range []string{"live", "staging"} {
		repository[name+"/ecspresso.yml"] = strings.Replace(ecspressoConfig, "shop", name, 1)
		repository[name+"/service.json"], repository[name+"/task.json"] = "{}", ecspressoTask
	}
	enterRepository(t, repository)
	assertImportFails(t, "ecssim import . live\n  ecssim import . staging", ".")
	if r := mustImport(t, Options{}, ".", "live"); len(r.Services) != 1 {
		t.Errorf("the services are %v, expected one", r.Services)
	}
}

func TestEcspressoDeploysTerraformsService(t *testing.T) {
	enterRepository(t, files{"ecspresso.yml": ecspressoConfig, "task.json": ecspressoTask,
		"service.json": `{"desiredCount": 3, "loadBalancers": [{"targetGroupArn": "{{ tfstate "aws_lb_target_group.b.arn" }}"}]}`,
		"main.tf": `resource "aws_ecs_service" "web" {
  name = "web"
  desired_count = 1
}
resource "aws_lb_target_group" "a" {}
resource "aws_lb_target_group" "b" { deregistration_delay = 45 }
resource "aws_appautoscaling_target" "web" {
  resource_id = "service/shop/${aws_ecs_service.web.name}"
  min_capacity = 2
  max_capacity = 12
}`})
	mustImport(t, Options{}, ".").assertLines(t, "cpu = 512", "tasks = 3 # read: service.json:1", "max_tasks = 12 # read: main.tf:10", `deregistration_delay = "45s"`)
}

func TestCopilotManifestGivesTheCommand(t *testing.T) {
	enterRepository(t, files{"copilot/web/manifest.yml": "name: web\ntype: Load Balanced Web Service\ncpu: 512\n"})
	assertImportFails(t, "copilot svc package --name web", "copilot/web/manifest.yml")
	assertImportFails(t, "copilot svc package --name web", ".")
}

func TestEachGeneratorOfTemplatesGivesItsCommand(t *testing.T) {
	enterRepository(t, files{"a/manifest.yml": "name: api\ntype: Backend Service\n", "b/manifest.yml": "name: jobs\ntype: Worker Service\n", "cdk/cdk.json": "{}"})
	assertImportFails(t, "--name api", ".")
	assertImportFails(t, "--name jobs", ".")
	assertImportFails(t, "cdk synth", "cdk")
}

func TestTaskDefinitionsOfGitHubActions(t *testing.T) {
	definition := formatTaskDefinition("puma", "RAILS_MAX_THREADS=9")
	enterRepository(t, files{".aws/task-definition.json": definition, ".github/staging.json": definition,
		".github/workflows/ecspresso.yml": "run: echo task_definition {{ if .x }}"})
	r := mustImport(t, Options{}, ".")
	r.assertLines(t, "threads = 9 # read: RAILS_MAX_THREADS at .aws/task-definition.json:1")
	r.assertNotes(t, "have the same family")
}

func TestBrokenTaskDefinitionInASourceTreeIsNamed(t *testing.T) {
	enterRepository(t, files{"config/puma.rb": "", "task.json": "{\n\"containerDefinitions\": [$CONTAINER]}"})
	mustImport(t, Options{}, ".").assertNotes(t, "Not read: the task definition or parameters at task.json:2")
}

func TestCDKSourceDoesNotStopOtherInput(t *testing.T) {
	enterRepository(t, files{"cdk.json": "{}", "task.json": formatTaskDefinition("puma", "")})
	mustImport(t, Options{}, ".").assertNotes(t, "cdk synth")
}

func TestKubernetesIsOutOfScope(t *testing.T) {
	enterRepository(t, files{"chart/Chart.yaml": "name: web\n"})
	assertImportFails(t, "Not modelled: Kubernetes", ".")
}

func TestJsonnetLibraryBesideTemplateIsSkipped(t *testing.T) {
	enterRepository(t, files{"stack.yaml": string(readTestdata(t, "cases/ec2-service.yaml")), "lib.libsonnet": "{ a(x):: 'arn:aws:' + x }"})
	mustImport(t, Options{}, ".").assertValues(t, 0, ".memory = 700")
}

func TestPoliciesWatchTheirQueues(t *testing.T) {
	mustImport(t, Options{}, "testdata/cases/several-queues.yaml").assertValues(t, 0, `.queues = ["urgent", "bulk"]
		policy.Urgent.queues = ["urgent"]
		policy.Bulk.queues = ["bulk"]`)
	mustImport(t, Options{}, "testdata/cases/sum-of-queues.yaml").assertValues(t, 0, `policy.out.metric = "queue_depth"
		policy.out.queues = ["bulk", "urgent"]`)
	if r := mustImport(t, Options{}, "testdata/cases/sum-of-queues.yaml"); strings.Contains(r.Scenario, "Not modelled") {
		t.Errorf("a property of the sum is reported as unread:\n%s", r.Scenario)
	}
	for _, expression := range []string{"a - b", "a + a", "a + 2 * b"} {
		mustImport(t, Options{}, writeEditedTestdata(t, "cases/sum-of-queues.yaml", "a + b", expression)).assertNotes(t, "it uses metric math")
	}
}

func TestEC2ServiceGetsACluster(t *testing.T) {
	if r := mustImport(t, Options{}, "testdata/cases/ec2-service.yaml"); r.variants[0].Config.Cluster == nil {
		t.Errorf("a task of 700 MiB runs on Fargate:\n%s", r.Scenario)
	}
}

func TestUnusedAlarmsGiveNoNotes(t *testing.T) {
	if r := mustImport(t, Options{}, "testdata/cases/unused-alarms.yaml"); r.Services[0] != "web" || strings.Contains(r.Scenario, "Page") {
		t.Errorf("expected a service named web and no alarm:\n%s", r.Scenario)
	}
}

const databaseSource = `variable "class" { default = "db.m6g.large" }
variable "limit" { default = "300" }
resource "aws_ecs_task_definition" "web" {
  family = "web"
  container_definitions = jsonencode([{ command = ["puma"], environment = [{ name = "DB_HOST", value = aws_db_proxy.main.endpoint }] }])
}
resource "aws_rds_cluster" "main" {
  engine = "aurora-postgresql"
  master_password = "hunter2"
  db_cluster_parameter_group_name = aws_rds_cluster_parameter_group.main.name
}
resource "aws_rds_cluster_instance" "main" {
  count = 2
  cluster_identifier = aws_rds_cluster.main.id
  instance_class = var.class
}
resource "aws_rds_cluster_parameter_group" "main" {
  parameter {
    name = "max_connections"
    value = var.limit
  }
}
resource "aws_db_proxy" "main" {}
resource "aws_db_proxy_default_target_group" "main" {
  connection_pool_config { max_connections_percent = 50 }
}
resource "aws_ecs_service" "web" { task_definition = aws_ecs_task_definition.web.arn }
`

func TestDatabaseFromTerraform(t *testing.T) {
	enterRepository(t, files{"main.tf": databaseSource})
	r := mustImport(t, Options{}, ".")
	r.assertLines(t, `engine = "aurora-postgresql" # read: main.tf:8`, `instance_class = "db.m6g.large"`, "max_connections = 300 # read", `type = "rds_proxy" # read: main.tf:23`, "pool_size = 150")
	r.assertNotes(t, "read replicas")
	if err := os.WriteFile("terraform.tfvars", []byte("class = \"db.serverless\"\nlimit = \"LEAST({DBInstanceClassMemory/9531392},5000)\"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	mustImport(t, Options{}, ".").assertNotes(t, "serverless", "is a formula", "max_connections is not known")
}

func TestDatabaseFromCloudFormationAndCLI(t *testing.T) {
	service := string(readTestdata(t, "cases/ec2-service.yaml"))
	for _, repository := range []files{
		{"stack.yaml": service + "  DB: {Type: AWS::RDS::DBInstance, Properties: {Engine: mysql, DBInstanceClass: db.t4g.medium}}\n"},
		{"stack.yaml": service, "db.json": `{"DBInstances": [{"DBInstanceArn": "arn:aws:rds:::db:a", "Engine": "mysql", "DBInstanceClass": "db.t4g.medium"}]}`},
	} {
		enterRepository(t, repository)
		mustImport(t, Options{}, ".").assertLines(t, `engine = "mysql" # read`, `instance_class = "db.t4g.medium" # read`)
	}
}
