package main

import (
	"reflect"
	"testing"
)

func TestParse(t *testing.T) {
	got := parse(`## One
| Case | µs | Peer | Ratio |
|---|--:|---|--:|
| add | 1 | pytorch | 2.00 |
| add | 1 | gonum | 9.00 |
| sum | 1 | pytorch | |

| Miss | Cause |
| sum | pytorch |
## No peer
### Two
| Ratio | Case | Peer |
| 0.50 | sum | pytorch |
`)
	want := []*panel{{title: "One", cases: []string{"add"}, ratios: []float64{2}}, {title: "Two", cases: []string{"sum"}, ratios: []float64{0.5}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
