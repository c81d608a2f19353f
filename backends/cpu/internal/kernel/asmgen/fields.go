package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"slices"
	"sync"
)

// stripField is the position of a field of kernel.Strip, whose fields are one
// word each. It reads the source, as the package may not compile yet.
func stripField(name string) int {
	i := slices.Index(stripFields(), name)
	if i < 0 {
		log.Fatalf("kernel.Strip has no field %s", name)
	}
	return i
}

var stripFields = sync.OnceValue(func() (names []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "../table.go", nil, 0)
	if err != nil {
		log.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.TypeSpec)
		if !ok || spec.Name.Name != "Strip" {
			continue
		}
		for _, field := range spec.Type.(*ast.StructType).Fields.List { //nolint:errcheck // it is a struct
			for _, name := range field.Names {
				names = append(names, name.Name)
			}
		}
	}
	return names
})
