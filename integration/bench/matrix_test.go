package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/lock"
)

func TestEveryOpHasACase(t *testing.T) {
	wanted := map[string]bool{"Raw": true, "Script.Run": true}
	common := reflect.TypeFor[*client.Handle]()
	for name, typ := range map[string]reflect.Type{
		"Handle":    reflect.TypeFor[client.Handle](),
		"Value":     reflect.TypeFor[bound.Value[string]](),
		"Key":       reflect.TypeFor[bound.Key](),
		"Hash":      reflect.TypeFor[bound.Hash[string]](),
		"Struct":    reflect.TypeFor[bound.Struct[user]](),
		"Set":       reflect.TypeFor[bound.Set[string]](),
		"SortedSet": reflect.TypeFor[bound.SortedSet[string]](),
		"List":      reflect.TypeFor[bound.List[string]](),
		"HLL":       reflect.TypeFor[bound.HLL[string]](),
		"BitSet":    reflect.TypeFor[bound.BitSet](),
		"BitField":  reflect.TypeFor[bound.BitField[uint8]](),
		"Calendar":  reflect.TypeFor[bound.Calendar](),
		"geo.Ops":   reflect.TypeFor[geo.Ops[string]](),
		"Filter":    reflect.TypeFor[bloom.Filter[string]](),
		"Rolling":   reflect.TypeFor[bloom.Rolling[string]](),
		"Locker":    reflect.TypeFor[lock.Locker](),
	} {
		_, embeds := typ.FieldByName("Handle")
		for method := range reflect.PointerTo(typ).Methods() {
			_, promoted := common.MethodByName(method.Name)
			if action, isOp := strings.CutSuffix(method.Name, "Op"); isOp && (!embeds || !promoted) {
				wanted[name+"."+action] = true
			}
		}
	}

	have := map[string]bool{}
	for _, o := range operations {
		if method, _, _ := strings.Cut(o.name, "/"); !wanted[method] || have[o.name] {
			t.Errorf("the case %s names no Op, or is there twice", o.name)
		}
		have[o.name] = true
	}
	for name := range wanted {
		if !have[name] {
			t.Errorf("%s has no case", name)
		}
	}
}
