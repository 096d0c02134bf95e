package terraform

// Options are the inputs of a root module, as on Terraform's command line.
type Options struct {
	Inputs    []Input // a later one overrides an earlier one
	Workspace string  // empty if not given
}

// Input is one --var-file or one --var.
type Input struct {
	File        string // empty for a --var
	Name, Value string
}

// ListFiles returns the paths of the variable files.
func (o Options) ListFiles() (paths []string) {
	for _, input := range o.Inputs {
		if input.File != "" {
			paths = append(paths, input.File)
		}
	}
	return paths
}
