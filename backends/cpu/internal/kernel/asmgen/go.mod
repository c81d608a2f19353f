module github.com/orthant-go/orthant/backends/cpu/internal/kernel/asmgen

go 1.27.0

require (
	github.com/mmcloughlin/avo v0.6.0
	github.com/orthant-go/orthant v0.0.0
)

require (
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/tools v0.54.0 // indirect
)

replace github.com/orthant-go/orthant => ../../../../..
