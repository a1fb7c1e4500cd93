// Command withgen writes the With methods of the handles into each package's
// with.go. Each method returns its own handle's type, so embedding cannot share it.
//
// To add a type or a package, list it in packages.go. Then run go generate ./...
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"text/template"
)

//go:generate go run .

//go:embed with.go.tmpl
var templateText string

var fileTemplate = template.Must(template.New("with.go").Parse(templateText))

func main() {
	for _, p := range packages {
		source, err := p.source()
		if err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(p.path(), source, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// path returns the name of the generated file, as seen from this directory.
func (p pkg) path() string { return filepath.Join("..", "..", p.Name, "with.go") }

// source returns the content of the generated file.
func (p pkg) source() ([]byte, error) {
	var source bytes.Buffer
	if err := fileTemplate.Execute(&source, p); err != nil {
		return nil, fmt.Errorf("package %s: %w", p.Name, err)
	}
	return format.Source(source.Bytes())
}
