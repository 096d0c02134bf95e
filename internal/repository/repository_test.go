package repository

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestListFilesSkipsIrrelevantDirectories(t *testing.T) {
	fsys := fstest.MapFS{}
	expected := []string{".aws/task-definition.json", "Gemfile", "config/puma.rb", "infra/test/main.tf"}
	for _, path := range append([]string{".git/HEAD", ".env", "node_modules/a/stack.json", "vendor/a/main.tf", "log/production.log",
		"spec/stack.yaml", "infra/fixtures/main.tf", "infra/.terraform/modules/a/main.tf", "cdk.out/asset.1f/Gemfile"}, expected...) {
		fsys[path] = &fstest.MapFile{}
	}
	files, err := ListFiles(fsys, []string{".", "config/puma.rb"})
	var actual []string
	for _, file := range files {
		actual = append(actual, filepath.ToSlash(file.Path))
		if isNamed := file.Path == "config/puma.rb"; file.IsNamed() != isNamed || file.IsInSourceTree == isNamed {
			t.Errorf("%+v: expected IsNamed = %v and IsInSourceTree = %v", file, isNamed, !isNamed)
		}
	}
	if err != nil || !slices.Equal(actual, expected) {
		t.Errorf("files %v, error %v; expected %v", actual, err, expected)
	}
}

func TestRemoveUnmarkedFilesKeepsWhatItCannotSearch(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{"Gemfile": "", "a/marked.json": "{marker}", "a/unmarked.json": "{}", "b/empty.json": "", "b/utf16.json": "\xff\xfe{\x00"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../a/marked.json", "b/link.json"); err != nil {
		t.Skip(err)
	}
	fsys, err := Open([]string{"."})
	if err != nil {
		t.Fatal(err)
	}
	defer fsys.Close()
	files, _ := ListFiles(fsys, []string{"."})
	var actual []string
	for _, file := range fsys.RemoveUnmarkedFiles(t.Context(), files, func(path string) bool { return filepath.Ext(path) == ".json" }, []string{"marker"}) {
		actual = append(actual, filepath.ToSlash(file.Path))
	}
	if expected := []string{"Gemfile", "a/marked.json", "b/link.json", "b/utf16.json"}; !slices.Equal(actual, expected) {
		t.Errorf("files %v, expected %v", actual, expected)
	}
}

func TestFSIsConfined(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"clone/.git/config", "clone/infra/main.tf", "clone/common.tf", "work/a", "given/a", "other/a", "other/named"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink("../common.tf", "clone/infra/inside.tf"), os.Symlink("../../other/a", "clone/infra/outside.tf")); err != nil {
		t.Skip(err)
	}
	t.Chdir("work")
	for _, c := range []struct{ paths, allowed, refused []string }{
		{[]string{"../clone/infra"}, []string{"../clone/common.tf", "../clone/infra/inside.tf"}, []string{"a", "../clone/.git/config", "../clone/infra/outside.tf"}},
		{[]string{"../given", "../other/named"}, []string{"a", "../given/a", "../other/named"}, []string{"../other/a", "../given/../clone/common.tf"}},
	} {
		fsys, err := Open(c.paths)
		if err != nil {
			t.Fatal(err)
		}
		defer fsys.Close()
		for _, path := range slices.Concat(c.allowed, c.refused) {
			var expected error
			if slices.Contains(c.refused, path) {
				expected = ErrOutside
			}
			if _, err := fs.ReadFile(fsys, path); !errors.Is(err, expected) {
				t.Errorf("paths %v: reading %s: error %v, expected %v", c.paths, path, err, expected)
			}
		}
	}
}
