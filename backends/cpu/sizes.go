package cpu

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }

// evenPiece is the size, a multiple of grain unless it is all of total, of the
// fewest equal pieces of total that are no larger than about limit.
func evenPiece(total, limit, grain int) int {
	if total <= limit {
		return total
	}
	return min(roundUp(ceilDiv(total, ceilDiv(total, limit)), grain), total)
}

func abs(a int) int { return max(a, -a) }
