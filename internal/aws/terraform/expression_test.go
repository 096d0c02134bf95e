package terraform

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/proptest"
	"github.com/ecssim/ecssim/internal/repository"
)

// testDeclarations gives expressions a variable without a value, a resource and a sensitive variable.
const testDeclarations = `
variable "missing" {}
variable "password" {
  sensitive = true
  default   = "hunter2"
}
resource "aws_lb" "main" { name = "shop" }
`

// readSource evaluates main.tf, and returns its ECS services.
func readSource(t *testing.T, source string) (*Result, error) {
	fsys := fstest.MapFS{"main.tf": {Data: []byte(source)}, "self.tftpl": {Data: []byte(`${templatefile("self.tftpl", {})}`)}}
	return Read(t.Context(), fsys, []repository.File{{Path: "main.tf", Root: "."}}, Options{}, func(name string) bool { return name == "aws_ecs_service" })
}

func wrapExpression(expression string) string {
	return testDeclarations + "resource \"aws_ecs_service\" \"test\" {\n  result = " + expression + "\n}\n"
}

func evaluateExpression(t *testing.T, expression string) *tree.Node {
	t.Helper()
	result, err := readSource(t, wrapExpression(expression))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return result.Resources[0].Values.GetField("result")
}

// listRecordedExpressions returns the expressions of expressions.txt with Terraform's results.
func listRecordedExpressions(t testing.TB) map[string]string {
	text, err := os.ReadFile("testdata/expressions.txt")
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if expression, result, ok := strings.Cut(strings.TrimSpace(line), "\t"); ok {
			results[expression] = result
		}
	}
	return results
}

func TestExpressionsMatchTerraform(t *testing.T) {
	for expression, expected := range listRecordedExpressions(t) {
		if actual := evaluateExpression(t, "jsonencode("+expression+")"); actual.String() != expected {
			t.Errorf("%s = %s %+v, expected %s", expression, actual.Text, actual.Unknown, expected)
		}
	}
}

func TestUnknownValueDoesNotHideKnownValues(t *testing.T) {
	for _, expression := range []string{
		`jsondecode(jsonencode({ image = var.missing, cpu = 5 })).cpu`,
		`jsondecode("{\"image\": \"${aws_lb.main.arn}:1\", \"port\": ${var.missing}, \"cpu\": 5}").cpu`,
		`jsondecode("[${jsonencode({ image = "a${var.missing}", cpu = 5 })}]")[0].cpu`,
		`jsondecode(format("[%s]", join(",", [jsonencode({ image = var.missing }), "5"])))[1]`,
		`jsondecode(replace(jsonencode({ image = var.missing, cpu = "5" }), "/\"([0-9]+)\"/", "$1")).cpu`,
		`jsondecode(templatestring("[\"$${image}\", $${cpu}]", { image = var.missing, cpu = 5 }))[1]`,
		`merge(var.missing, { cpu = 5 }).cpu`,
		`merge({ cpu = 5 }, { image = var.missing }).cpu`,
		`concat([var.missing], [5])[1]`,
		`element([var.missing, 5], 1)`,
		`values({ a = var.missing, b = 5 })[1]`,
		`{ for v in concat([5], var.missing) : "cpu" => v }.cpu`,
		`(var.missing ? { cpu = 5, image = "a" } : { cpu = 5, image = "b" }).cpu`,
		`aws_lb.main.arn != null && aws_lb.main.arn != "" ? 5 : 0`,
		`var.missing && false ? 0 : 5`,
		`(true ? 5 : "x") == "5" ? 5 : var.missing`,
		`(true ? [5] : ["x"])[0] == "5" ? 5 : var.missing`,
		`(true ? { a = 1, b = var.missing } : { a = 2, b = "x" }).a == 1 ? 5 : 0`,
		`(true ? 5 : var.missing)`,
		`(false ? (true ? null : {}) : { a = "5" }) == { a = "5" } ? 0 : 5`,
		`length(compact([aws_lb.main.arn, ""])) * 5`,
		`[uuid(), 5][1]`,
		`[var.password, 5][1]`,
	} {
		if actual := evaluateExpression(t, expression); actual.String() != "5" {
			t.Errorf("%s = %s %+v, expected 5", expression, actual.Text, actual.Unknown)
		}
	}
}

func TestValueThatDependsOnUnknownValueIsUnknown(t *testing.T) {
	const missing = "var.missing at main.tf:2, which has no value (give it with --var missing=VALUE or --var-file)"
	for expression, reason := range map[string]string{
		`merge({ cpu = 5 }, var.missing).cpu`:                  missing,
		`lookup(merge(var.missing, { a = 1 }), "cpu", 5)`:      missing,
		`concat(var.missing, [5])[0]`:                          missing,
		`length(concat([5], var.missing))`:                     missing,
		`length([for v in [1] : v if var.missing])`:            missing,
		`length(flatten([var.missing]))`:                       missing,
		`length(compact([var.missing]))`:                       missing,
		`length(toset([var.missing, "a"]))`:                    missing,
		`length(distinct([var.missing, "a"]))`:                 missing,
		`length("a${var.missing}")`:                            missing,
		`length(split(",", "a,${var.missing}"))`:               missing,
		`contains([var.missing], 5)`:                           missing,
		`try(var.missing.cpu, 5)`:                              missing,
		`can(var.missing.cpu)`:                                 missing,
		`coalesce(var.missing, 5)`:                             missing,
		`var.missing == null ? 5 : 6`:                          missing,
		`replace("5${var.missing}", "/[^0-9]/", "")`:           missing,
		`replace("5", var.missing, "")`:                        missing,
		`trimsuffix("5", var.missing)`:                         missing,
		`format("%d", var.missing)`:                            missing,
		`jsondecode("[1${var.missing}]")`:                      missing,
		`"${aws_lb.main.arn}${var.missing}"`:                   missing,
		`try(aws_lb.main.idle_timeout, 5)`:                     "aws_lb.main at main.tf:7, which is known only after apply",
		`try(uuid(), 5)`:                                       "the function uuid at main.tf:9",
		`try(lookup(aws_lb.main, "idle_timeout", 5), 5)`:       "known only after apply",
		`try([for key, value in aws_lb.main : key][0], 5)`:     "all the attributes of a resource",
		`(true ? 5 : var.missing) == 5`:                        "depends on a type conversion",
		`lookup(tomap({ a = var.missing }), "b", "5") == 5`:    "depends on a type conversion",
		`nonsensitive(var.password)`:                           "marked sensitive",
		`local.absent`:                                         "invalid at main.tf:9: local.absent is not declared",
		`aws_ecs_service.test.result`:                          "depends on itself",
		`1e999999999`:                                          "out of range",
		`"1e999999999" % 7`:                                    "out of range",
		`jsondecode(jsonencode(merge(var.missing, {}))).other`: missing,
	} {
		actual := evaluateExpression(t, expression)
		if actual.IsKnown() || !strings.Contains(actual.Reason, reason) {
			t.Errorf("%s = %s %+v, expected an unknown value with the reason %q", expression, actual.Text, actual.Unknown, reason)
		}
	}
}

func TestLimitsEndTheEvaluation(t *testing.T) {
	doubling := "locals {\n  a = [1, 1]\n"
	for length := 1; length < 40; length++ {
		name := strings.Repeat("a", length)
		doubling += name + "a = [local." + name + ", local." + name + "]\n"
	}
	for _, c := range []struct{ source, expected string }{
		{doubling + "}\n" + wrapExpression("local."+strings.Repeat("a", 40)), "4 MiB"},
		{wrapExpression(`format("%999999999d", 1)`), "4 MiB"},
		{wrapExpression(`indent(999999999, "a\nb")`), "4 MiB"},
		{wrapExpression(`setproduct(range(1000), range(1000), range(1000))`), "4 MiB"},
		{wrapExpression(`replace(format("%9999d", 1), " ", format("%9999d", 1))`), "4 MiB"},
		{wrapExpression(`[for list in [range(1000)] : [for a in list : [for b in list : length(concat(list, list))]]]`), "steps"},
		{wrapExpression(`templatefile("self.tftpl", {})`), "levels"},
		{wrapExpression(strings.Repeat("[", 30_000)), "nested brackets"},
		{wrapExpression(strings.Repeat("[", 201)), "nested brackets"},
		{wrapExpression(`try(templatestring(format("%1100000d", 1), {}), 5)`), "1 MiB"},
		{wrapExpression(strings.Repeat("!", 30_000) + "true"), "operators"},
		{`resource "aws_ecs_service" "a" { count = 1000000000000 }`, "10000 instances"},
		{`resource "aws_ecs_service" "a" {}` + "\nmodule \"self\" { source = \"./\" }", "calls itself"},
	} {
		_, err := readSource(t, c.source)
		if located, ok := errors.AsType[*inputfile.Error](err); !ok || located.Line == 0 || !strings.Contains(located.Message, c.expected) {
			t.Errorf("%.80s: error %v, expected one with a line and %q", strings.TrimPrefix(c.source, testDeclarations), err, c.expected)
		}
	}
}

// drawExpression returns an expression whose parts Terraform may convert to one type.
func drawExpression(t *rapid.T, depth int) string {
	forms := []string{`5`, `5`, `"5"`, `"x"`, `true`, `"true"`, `null`, `[]`, `{}`, `var.missing`, `[5]`, `["5"]`, `{ a = 5 }`, `{ a = "5" }`}
	if depth > 0 {
		forms = []string{`_`, `[_]`, `[_, _]`, `{ a = _ }`, `{ a = _, b = _ }`, `(true ? _ : _)`, `(false ? _ : _)`, `(true ? [_] : [_, _])`, `(true ? { a = _ } : { b = _ })`,
			`(true ? [_] : _)[0]`, `(true ? { a = _ } : _).a`, `tolist([_, _])`, `tolist([_, _])[0]`, `tomap({ a = _, b = _ }).a`, `distinct([_, _])[0]`,
			`concat(tolist([_]), tolist([_]))[0]`, `concat([_], [_])`, `merge({ a = _ }, _)`, `lookup(tomap({ a = _ }), "b", _)`, `reverse([_])`, `tolist([_])[*]`}
	}
	return regexp.MustCompile(`_`).ReplaceAllStringFunc(rapid.SampledFrom(forms).Draw(t, "form"), func(string) string {
		return drawExpression(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	})
}

// A comparison is unknown, or is what hcl's own evaluator gives for every value of the missing variable.
func TestComparisonMatchesHCLOrIsUnknown(t *testing.T) {
	functions := map[string]function.Function{"tolist": stdlib.MakeToFunc(listOfAny), "tomap": stdlib.MakeToFunc(conversionTypes["tomap"]), "distinct": stdlib.DistinctFunc,
		"concat": stdlib.ConcatFunc, "merge": stdlib.MergeFunc, "lookup": stdlib.LookupFunc, "reverse": stdlib.ReverseListFunc}
	proptest.Check(t, func(rt *rapid.T) {
		left := drawExpression(rt, 2)
		parsed, _ := parseExpression(left, position{})
		for _, missing := range []cty.Value{cty.StringVal("x"), cty.NumberIntVal(5), cty.ListValEmpty(cty.String)} {
			context := &hcl.EvalContext{Functions: functions, Variables: map[string]cty.Value{"var": cty.ObjectVal(map[string]cty.Value{"missing": missing})}}
			result, diagnostics := parsed.Value(context)
			diagnostics = append(diagnostics, hclsyntax.VisitAll(parsed, func(node hclsyntax.Node) (errs hcl.Diagnostics) {
				switch node.(type) { // hcl ignores an error in a branch that is not selected
				case *hclsyntax.ConditionalExpr, *hclsyntax.FunctionCallExpr:
					_, errs = node.(hcl.Expression).Value(context)
				}
				return errs
			})...)
			if diagnostics.HasErrors() || !result.IsWhollyKnown() {
				continue
			}
			literal := string(hclwrite.TokensForValue(result).Bytes())
			for _, right := range []string{literal, strings.ReplaceAll(literal, `"`, ""), strings.ReplaceAll(literal, "5", `"5"`)} {
				comparison, err := parseExpression(left+" == "+right, position{})
				if err != nil || strings.Contains(right, "null") { // go-cty compares the types of nulls only within a collection
					continue
				}
				expected, diagnostics := comparison.Value(context)
				if actual := evaluateExpression(t, left+" == "+right); !diagnostics.HasErrors() && actual.IsKnown() && !actual.IsBool(expected.True()) {
					rt.Fatalf("%s == %s is %s, expected %v with var.missing = %#v", left, right, actual.Text, expected.True(), missing)
				}
			}
		}
	})
}

// FuzzRead checks that no expression panics or reveals the sensitive variable.
func FuzzRead(f *testing.F) {
	for expression := range listRecordedExpressions(f) {
		f.Add(expression)
	}
	f.Add(`jsondecode("[${jsonencode(merge(var.missing, { a = [aws_lb.main, var.password] }))}]")`)
	f.Add("1\n dynamic \"b\" {\n for_each = toset([var.missing, 1])\n content { c = b.value }\n }\n count = 2")
	f.Add("1\n for_each = { a = aws_lb.main }\n container_definitions = each.value.arn")
	f.Fuzz(func(t *testing.T, expression string) {
		result, err := readSource(t, wrapExpression(expression))
		if err != nil || strings.Contains(expression, "hunter2") {
			return
		}
		var checkNode func(n *tree.Node)
		checkNode = func(n *tree.Node) {
			if strings.Contains(n.Text, "hunter2") && !strings.Contains(expression, "main.tf") {
				t.Errorf("%s reveals the sensitive variable", expression)
			}
			for _, item := range n.Items {
				checkNode(item)
			}
		}
		for _, resource := range result.Resources {
			checkNode(resource.Values)
		}
	})
}
