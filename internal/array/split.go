package array

import (
	"slices"

	"github.com/orthant-go/orthant/device"
)

// maxTerms bounds the nodes and constants of one kernel. Each makes at most
// three steps, which keeps a program within device.MaxSteps.
const maxTerms = 56

// size is how much of a kernel an expression takes.
type size struct{ terms, inputs int32 }

func (s size) fits() bool { return s.terms <= maxTerms && s.inputs <= device.MaxInputs }

func (x Expr) size() size {
	switch {
	case x.constant:
		return size{terms: 1}
	case x.node == nil || x.node.cut:
		return size{inputs: 1}
	}
	return x.node.size
}

// fitOneKernel cuts off n's largest operands until the rest fits one kernel.
func (n *node) fitOneKernel() {
	n.size = size{terms: 1}
	for _, arg := range n.operands() {
		n.size.terms += arg.size().terms
		n.size.inputs += arg.size().inputs
	}
	for !n.size.fits() {
		if n.size = n.exactSize(); n.size.fits() {
			break
		}
		largest := slices.MaxFunc(n.operands(), func(a, b Expr) int {
			return int(a.size().terms + a.size().inputs - b.size().terms - b.size().inputs)
		}).node
		cut := &node{args: [3]Expr{{node: largest}}, shape: largest.shape, anchor: largest.anchor, dtype: largest.dtype, cut: true, hasCuts: true}
		for i := range n.operands() {
			if n.args[i].node == largest {
				n.args[i].node = cut
			}
		}
	}
	for _, arg := range n.operands() {
		if arg.node != nil {
			n.hasCuts = n.hasCuts || arg.node.hasCuts
			n.divides = n.divides || arg.node.divides
		}
	}
}

// walk calls visit once for each distinct term and input of x's own kernel,
// operands first.
func (x Expr) walk(visit func(Expr)) {
	var seen []Expr
	var descend func(Expr)
	descend = func(x Expr) {
		if !x.constant && slices.Contains(seen, x) {
			return
		}
		seen = append(seen, x)
		if x.node != nil && !x.node.cut {
			for _, arg := range x.node.operands() {
				descend(arg)
			}
		}
		visit(x)
	}
	descend(x)
}

// exactSize counts shared operands once.
func (n *node) exactSize() (s size) {
	Expr{node: n}.walk(func(x Expr) {
		if x.array != nil || x.node != nil && x.node.cut {
			s.inputs++
		} else {
			s.terms++
		}
	})
	return s
}

// cutOff lists the expressions that must be evaluated before x's own kernel.
func (x Expr) cutOff() (parts []*node) {
	x.walk(func(x Expr) {
		if x.node != nil && x.node.cut {
			parts = append(parts, x.node.args[0].node)
		}
	})
	return parts
}

func (x Expr) needsPreparing() bool { return x.node != nil && (x.node.hasCuts || x.node.divides) }

// temporaries holds the values of the parts cut off an expression.
type temporaries struct {
	values map[*node]*Array
	// divisors is the last check of a divisor, which the caller of prepare must wait for.
	divisors check
}

func (t *temporaries) free() {
	for _, a := range t.values {
		a.Free()
	}
	t.divisors.found.Free()
}

// prepare returns x as a single kernel that is safe to run: its cut-off parts
// are evaluated, each freed after its last use, and its divisors are being checked.
func (t *temporaries) prepare(x Expr) Expr {
	if n := x.node; !n.hasCuts && !slices.ContainsFunc(n.operands(), Expr.needsPreparing) {
		t.divisors = n.checkDivision()
		return x
	}
	t.values = make(map[*node]*Array)
	uses := make(map[*node]int)
	var order []*node
	var schedule func(Expr)
	schedule = func(x Expr) {
		for _, part := range x.cutOff() {
			if uses[part]++; uses[part] == 1 {
				schedule(Expr{node: part})
				order = append(order, part)
			}
		}
	}
	schedule(x)
	for _, part := range order {
		t.values[part] = t.resolve(Expr{node: part}, true).Eval()
		if err := t.values[part].Err(); err != nil {
			return failed(err)
		}
		for _, used := range (Expr{node: part}).cutOff() {
			if uses[used]--; uses[used] == 0 {
				t.values[used].Free()
			}
		}
	}
	return t.resolve(x, false)
}

// resolve copies x's own kernel with values in place of the cuts, checking each
// divisor on the way. A part keeps halves in float32, so cuts change no bits.
func (t *temporaries) resolve(x Expr, isPart bool) Expr {
	copies := make(map[*node]Expr)
	var err error
	x.walk(func(x Expr) {
		if x.node == nil || err != nil {
			return
		}
		if x.node.cut {
			copies[x.node] = Of(t.values[x.node.args[0].node])
			return
		}
		n := *x.node
		n.hasCuts, n.divides = false, false
		for i, arg := range n.operands() {
			if arg.node != nil {
				n.args[i] = copies[arg.node]
			}
		}
		if copies[x.node] = (Expr{node: &n}); n.mayDivideByZero() {
			if err = t.divisors.wait(); err == nil {
				t.divisors = n.checkDivision()
			}
		}
	})
	if err != nil {
		return failed(err, x)
	}
	root := copies[x.node]
	if isPart && root.node.op != device.OpCast {
		root.node.dtype = root.node.dtype.Compute()
	}
	return root
}

// Replace returns x with with in place of every use of old within x's own kernel.
func (x Expr) Replace(old, with Expr) Expr {
	if x == old {
		return with
	}
	if x.node == nil || x.node.cut {
		return x
	}
	args := x.node.args
	for i := range x.node.operands() {
		args[i] = args[i].Replace(old, with)
	}
	if args == x.node.args {
		return x
	}
	n := *x.node
	n.args = args
	n.fitOneKernel()
	return Expr{node: &n}
}
