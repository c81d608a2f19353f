package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"slices"
	"sync"
)

// stripField is the position of a field of kernel.Strip, whose fields are one word each.
func stripField(name string) int {
	i := slices.Index(stripFields(), name)
	if i < 0 {
		log.Fatalf("kernel.Strip has no field %s", name)
	}
	return i
}

var stripFields = sync.OnceValue(func() (names []string) {
	for node := range ast.Preorder(parse("table.go")) {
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

// verbNames lists the constants of kernel.Verb in order.
func verbNames() (names []string) {
	for node := range ast.Preorder(parse("chain.go")) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			names = append(names, spec.Names[0].Name)
		}
	}
	return names
}

// parse reads a file of package kernel as source, since the package may not compile yet.
func parse(name string) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, 0)
	if err != nil {
		log.Fatal(err)
	}
	return file
}
