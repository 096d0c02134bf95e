package rails

import (
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/ecssim/ecssim/internal/rails/ruby"
)

// maxInstructions bounds those that are read from a Dockerfile.
const maxInstructions = 5000

// image is the configuration that a Dockerfile's stage gives its containers.
type image struct {
	environment         map[string]ruby.Value
	entryPoint, command []ruby.Value
	base                *image // the stage that it is built from, or nil
}

// getVariable returns the value of the latest ENV instruction for name, or the zero Value.
func (m *image) getVariable(name string) ruby.Value {
	for ; m != nil; m = m.base {
		if v, ok := m.environment[name]; ok {
			return v
		}
	}
	return ruby.Value{}
}

var (
	instructionPattern = regexp.MustCompile(`(?im)^[ \t]*(FROM|ENV|CMD|ENTRYPOINT|RUN)[ \t]+((?:\\[ \t]*\n(?:[ \t]*(?:#.*)?\n)*|.)*)`)
	continuation       = regexp.MustCompile(`\\[ \t]*\n(?:[ \t]*(?:#.*)?\n)*`)
	// developmentStage matches the name of a stage that is not deployed, even if it is the last.
	developmentStage = regexp.MustCompile(`^(dev|test|local|ci$)`)
)

// readImage returns the last stage of the application's Dockerfile, which is empty without one.
func (a *Application) readImage() *image {
	deployed := &image{environment: map[string]ruby.Value{}}
	var paths []string
	for _, name := range []string{"production", "prod", "prd"} {
		paths = append(paths, "Dockerfile."+name, name+".Dockerfile", name+"/Dockerfile", "docker/"+name+"/Dockerfile")
	}
	file := a.findFile(append(paths, "Dockerfile")...)
	if file == nil {
		return deployed
	}
	stage, stages := deployed, map[string]*image{}
	for _, match := range instructionPattern.FindAllStringSubmatchIndex(file.text, maxInstructions) {
		arguments, source := continuation.ReplaceAllString(file.text[match[4]:match[5]], " "), file.formatLocation(match[0])
		switch strings.ToUpper(file.text[match[2]:match[3]]) {
		case "FROM":
			words := slices.DeleteFunc(strings.Fields(strings.ToLower(arguments)), func(word string) bool { return strings.HasPrefix(word, "--") })
			words = append(words, "", "", "") // IMAGE AS NAME
			stage = &image{environment: map[string]ruby.Value{}}
			if base := stages[words[0]]; base != nil {
				stage.entryPoint, stage.command, stage.base = base.entryPoint, base.command, base
			}
			if stages[words[2]] = stage; !developmentStage.MatchString(words[2]) || len(stages) == 1 {
				deployed = stage
			}
		case "ENV":
			stage.addVariables(arguments, source)
		case "CMD":
			stage.command = parseDockerCommand(arguments, source)
		case "ENTRYPOINT":
			stage.entryPoint = parseDockerCommand(arguments, source)
		}
	}
	return deployed
}

// addVariables adds the variables of an ENV instruction, in either of its forms.
func (m *image) addVariables(arguments, source string) {
	words := shellWordPattern.FindAllString(arguments, -1)
	if len(words) > 1 && !strings.Contains(words[0], "=") {
		words = []string{words[0] + "=" + strings.Join(words[1:], " ")}
	}
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		m.environment[name] = ruby.NewString(removeQuotes(text), name+" at "+source)
		if strings.Contains(text, "$") {
			m.environment[name] = ruby.NewUnknown(name + " comes from a build argument at " + source)
		}
	}
}

func parseDockerCommand(arguments, source string) (words []ruby.Value) {
	var texts []string
	if json.Unmarshal([]byte(arguments), &texts) != nil {
		texts = []string{"sh", "-c", arguments}
	}
	for _, text := range texts {
		words = append(words, ruby.NewString(text, source))
	}
	return words
}
