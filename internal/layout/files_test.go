package layout

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stackhand/stackhand/internal/testlab"
)

// orderedPackages can be read from their first file to their last: no file uses one that uses it.
var orderedPackages = []string{
	"app", "cleanup", "deploy", "engine", "inputs", "journal", "publish", "pulumi", "redacted", "step", "toolchain", "work",
}

// parsePackage reads the product's files of one package, for every platform.
func parsePackage(t *testing.T, files *token.FileSet, name string) (parsed []*ast.File) {
	paths, err := filepath.Glob(filepath.Join(testlab.Root(), "internal", name, "*.go"))
	require.NoError(t, err)
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(files, path, nil, 0)
			require.NoError(t, err)
			parsed = append(parsed, file)
		}
	}
	require.NotEmpty(t, parsed, name)
	return parsed
}

// compiledPackages reads imports from the compiler's cache, which is far quicker than checking their source.
func compiledPackages(t *testing.T, files *token.FileSet) types.Importer {
	compiled := map[string]string{}
	for line := range strings.Lines(testlab.Run(t, testlab.Root(), os.Environ(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", ".")) {
		name, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[name] = path
	}
	return importer.ForCompiler(files, "gc", func(name string) (io.ReadCloser, error) { return os.Open(compiled[name]) })
}

func TestNoFilesOfAPackageUseEachOther(t *testing.T) {
	files := token.NewFileSet()
	config := types.Config{Importer: compiledPackages(t, files)}
	fileOf := func(position token.Pos) string { return filepath.Base(files.Position(position).Filename) }
	for _, name := range orderedPackages {
		info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
		checked, err := config.Check(name, files, parsePackage(t, files, name), info)
		require.NoError(t, err)
		uses := map[string][]string{}
		for use, declared := range info.Uses {
			user := fileOf(use.Pos())
			if declared.Pkg() == checked && fileOf(declared.Pos()) != user {
				uses[user] = append(uses[user], fileOf(declared.Pos()))
			}
		}
		assert.Empty(t, inOrAboveACycle(uses), "package %s", name)
	}
}

// inOrAboveACycle takes away the files that use no other, until none such is left.
func inOrAboveACycle(uses map[string][]string) []string {
	for {
		before := len(uses)
		maps.DeleteFunc(uses, func(_ string, used []string) bool {
			return !slices.ContainsFunc(used, func(file string) bool { return uses[file] != nil })
		})
		if len(uses) == before {
			return slices.Sorted(maps.Keys(uses))
		}
	}
}

// violations lists the places in the product at which breaks is true.
func violations(t *testing.T, packages []string, breaks func(ast.Node) bool) (places []string) {
	files := token.NewFileSet()
	for _, name := range packages {
		for _, file := range parsePackage(t, files, name) {
			for node := range ast.Preorder(file) {
				if breaks(node) {
					places = append(places, strings.TrimPrefix(files.Position(node.Pos()).String(), testlab.Root()))
				}
			}
		}
	}
	return places
}

func TestOnlyPackageTaskStartsGoroutines(t *testing.T) {
	others := slices.DeleteFunc(productPackages(t), func(name string) bool { return name == "task" })
	assert.Empty(t, violations(t, others, func(node ast.Node) bool {
		_, isGo := node.(*ast.GoStmt)
		method, isMethod := node.(*ast.SelectorExpr)
		isGroup := isMethod && method.Sel.Name == "Go" && types.ExprString(method.X) != "task"
		return isGo || isGroup
	}))
}

func TestNoHeaderHidesAnAssignment(t *testing.T) {
	assert.Empty(t, violations(t, productPackages(t), func(node ast.Node) bool {
		switch header := node.(type) {
		case *ast.SwitchStmt:
			return header.Init != nil
		case *ast.IfStmt:
			return header.Init != nil && !assignsOnlyAnError(header.Init)
		}
		return false
	}))
}

func assignsOnlyAnError(statement ast.Stmt) bool {
	assignment, isAssignment := statement.(*ast.AssignStmt)
	return isAssignment && !slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		name := types.ExprString(target)
		return name != "_" && name != "err"
	})
}

// operatorsOf lists the && and || of one condition, through its brackets and negations.
func operatorsOf(condition ast.Expr) []token.Token {
	switch part := condition.(type) {
	case *ast.ParenExpr:
		return operatorsOf(part.X)
	case *ast.UnaryExpr:
		return operatorsOf(part.X)
	case *ast.BinaryExpr:
		if part.Op == token.LAND || part.Op == token.LOR {
			return slices.Concat(operatorsOf(part.X), []token.Token{part.Op}, operatorsOf(part.Y))
		}
	}
	return nil
}

func mixesAndWithOr(condition ast.Expr) bool {
	operators := operatorsOf(condition)
	return slices.Contains(operators, token.LAND) && slices.Contains(operators, token.LOR)
}

func TestAConditionThatMixesAndWithOrIsNamed(t *testing.T) {
	assert.Empty(t, violations(t, productPackages(t), func(node ast.Node) bool {
		switch place := node.(type) {
		case *ast.IfStmt:
			return mixesAndWithOr(place.Cond)
		case *ast.CaseClause:
			return slices.ContainsFunc(place.List, mixesAndWithOr)
		case *ast.BinaryExpr: // "a || b && c" is ruled out everywhere: it takes a table of precedence to read.
			return place.Op == token.LOR && mixesAndWithOr(place)
		}
		return false
	}))
}
