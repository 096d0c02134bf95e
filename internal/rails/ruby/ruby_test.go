package ruby

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func newTestContext() Context {
	variables := map[string]Value{"N": NewString("8", "N at task.json:3"), "EMPTY": NewString(""), "SECRET": NewUnknown("a secret"), "MAYBE": {Reason: "it may be set"}}
	return Context{File: "puma.rb", RailsEnv: NewString("production"), ProcessorCount: NewInteger(2).Assume("the host's"),
		GetVariable: func(name string) Value { return variables[name] }}
}

// formatResult returns "?" for an unknown value, and appends "~" to an assumed one.
func formatResult(v Value) string {
	if v.Kind == Unknown {
		return "?"
	} else if v.Reason != "" {
		return v.formatText() + "~"
	}
	return v.formatText()
}

func evaluateWorkers(source string) Value {
	return EvaluateSettings(source, newTestContext(), map[string]Value{"workers": NewInteger(1)})["workers"]
}

var settingCases = map[string]string{
	"":                              "1",
	"# workers 4":                   "1",
	"=begin\nworkers 4\n=end\n":     "1",
	"workers 2\n__END__\nworkers 3": "2",
	"workers 2; workers 3":          "3",
	"workers(2)":                    "2",
	"workers :auto":                 "auto",
	"workers *[2]":                  "?",

	`workers ENV.fetch("N") { 2 }`:                            "8",
	`workers ENV.fetch("X") { ENV.fetch('Y', 2) }.to_i`:       "2",
	"n = ENV.fetch('X') do\n 6\nend\nworkers n":               "6",
	`workers Integer(ENV['X'] || ENV["N"] || 2)`:              "8",
	`workers (ENV["N"] || 2).to_i * 2 + 1`:                    "17",
	`workers ENV["EMPTY"].presence || 3`:                      "3",
	`workers ENV.fetch("EMPTY", 3).to_i`:                      "0",
	`workers ENV["X"].to_i || 3`:                              "0",
	`workers ENV["X"]&.to_i || 3`:                             "3",
	`workers [ENV["N"].to_i / 3, 1].max`:                      "2",
	`workers (ENV["N"].to_i * 0.7).ceil.clamp(1, 5)`:          "5",
	`workers ENV["N"] * 2`:                                    "?", // Ruby repeats the string
	`workers ENV.fetch("X")`:                                  "?",
	`workers ENV.fetch("SECRET", 2)`:                          "?",
	`workers ENV.fetch("MAYBE", 2)`:                           "2~",
	"ENV['X'] ||= '4'\nworkers ENV['X']":                      "4",
	"ENV['N'] ||= '4'\nworkers ENV['N']":                      "8",
	"COUNT = 3\nn = COUNT\nn += 1\nworkers n":                 "4",
	"workers = 3\nworkers workers":                            "3",
	"n = 2\nn, m = 3, 4\nworkers n":                           "?",
	"n = ENV\n  .fetch('X',\n 7)\n  .to_i\nworkers n":         "7",
	"workers Settings.workers":                                "?",
	`workers "#{ENV["N"]}"`:                                   "?",
	"workers Concurrent.physical_processor_count":             "2~",
	`workers Integer(ENV.fetch("N") { Etc.nprocessors })`:     "8",
	"workers 2 unless Rails.env.development?":                 "2",
	"workers 2 if ENV['X']":                                   "1",
	"workers 2 if ENV['MAYBE']":                               "1~",
	"n = Etc.nprocessors - 1\nworkers n if n > 1":             "1~",
	"workers 2 if ENV['SECRET']":                              "?",
	"workers 2 if File.exist?('x')":                           "?",
	"workers 2 if %w[staging production].include?(Rails.env)": "2",
	"workers Rails.env.production? ? 4 : 0":                   "4",
	"n = ENV['N'].to_i\nworkers n if n > 1 && !ENV.key?('X')": "8",
	"if Rails.env == 'test'\n workers 2\nelsif ENV['N']\n workers 3\nelse\n workers 4\nend":                    "3",
	"n = if ENV['X'] then 2 else 5 end\nworkers n":                                                             "5",
	"case Rails.env\nwhen 'test'\n workers 2\nwhen 'staging', 'production'\n workers 3\nelse\n workers 4\nend": "3",
	"if defined?(Foo)\n n = 3\nend\nworkers n || 2":                                                            "?",
	"workers 2\nbefore_fork do\n x = \"#{a} end\" if y =~ /end'/\n foo do |z|\n end\nend":                      "2",
	"workers 2\nputs <<~TEXT\n workers 9\n it's\nTEXT\nport 1":                                                 "2",
	"workers 2\nfoo.each { workers 3 }":                                                                        "?",
	"def configure\n workers 3\nend\nconfigure":                                                                "?",
	"workers 2\nShared.configure(self)":                                                                        "?",
	"instance_eval File.read('x')\nworkers 2":                                                                  "2",
	"return if Rails.env.production?\nworkers 2":                                                               "1",
	"return if foo\nworkers 2":                                                                                 "?",
	"workers 2\nif x\n":                                                                                        "?",
	"workers " + strings.Repeat("(", 5000):                                                                     "?",
	"workers 1" + strings.Repeat(" + 1", 50_000):                                                               "?",
}

func TestEvaluateSettings(t *testing.T) {
	for source, expected := range settingCases {
		if v := evaluateWorkers(source); formatResult(v) != expected {
			t.Errorf("%.200s\ngives %s (%s), expected %s", source, formatResult(v), v.Reason, expected)
		}
	}
}

func TestValuesNameTheirLines(t *testing.T) {
	if v := evaluateWorkers("# comment\nn = ENV['N']\n\nworkers n"); fmt.Sprint(v.Sources) != "[puma.rb:4 N at task.json:3]" {
		t.Errorf("the sources are %v", v.Sources)
	}
	if v := evaluateWorkers("\nn = Settings.count\nworkers n"); !strings.HasPrefix(v.Reason, "puma.rb:2 ") {
		t.Errorf("the reason is %q", v.Reason)
	}
}

func TestArithmeticHasRubysPrecedence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SliceOfN(rapid.IntRange(1, 99), 5, 5).Draw(t, "operands")
		source := fmt.Sprintf("workers %d - %d + %d * %d / %d", n[0], n[1], n[2], n[3], n[4])
		if v := evaluateWorkers(source); int(v.Number) != n[0]-n[1]+n[2]*n[3]/n[4] {
			t.Errorf("%s gives %v", source, v.Number)
		}
	})
}

func TestRenderTemplate(t *testing.T) {
	rendering := RenderTemplate("<%# note\n%><% n = 2 # two %>\n<% if Rails.env.test? -%>\na: 1\n<% else -%>\na: <%= n * 2 %>\n<% end %><% if foo %>b: 1<% end %>\nc: <%= ENV['SECRET'] %>", newTestContext())
	var lines []string
	for i, text := range strings.Split(rendering.Text, "\n") {
		if line := rendering.Lines[i]; text != "" {
			lines = append(lines, fmt.Sprint(text, " ", line.Sources[0], " ", line.Kind == Unknown))
		}
	}
	if expected := "a: 4 puma.rb:6 false|b: 1 puma.rb:7 true|c: unknown-a-secret puma.rb:8 true"; strings.Join(lines, "|") != expected {
		t.Errorf("the lines are %q, expected %s", lines, expected)
	}
}

func FuzzEvaluate(f *testing.F) {
	for source := range settingCases {
		if len(source) < 200 {
			f.Add(source)
			f.Add("a: <%= " + source + " %>")
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		if v := evaluateWorkers(source); v.Kind == Unknown && v.Reason == "" {
			t.Error("an unknown value has no reason")
		}
		if r := RenderTemplate(source, newTestContext()); r.Lines != nil && len(r.Lines) != 1+strings.Count(r.Text, "\n") {
			t.Errorf("%d lines describe %q", len(r.Lines), r.Text)
		}
	})
}
