package engine

import (
	"slices"
	"strings"

	lib "modernc.org/libquickjs"
)

// A sorter orders items as V8 does. It asks only whether a later item goes before an earlier one, so a comparator that
// never gives 0, or that gives a boolean, leaves the same order as in Node. For a short list it makes the very same
// comparisons as V8, which matters if the comparator contradicts itself.
type sorter struct {
	native
	compare lib.TJSValue
	threw   bool
}

// longestInserted is the length up to which V8 sorts by insertion alone.
const longestInserted = 63

func (n native) sortItems(_ lib.TJSValue, a []lib.TJSValue) lib.TJSValue {
	list, length, s := a[0], intOf(a[2]), sorter{native: n, compare: a[1]}
	var items []lib.TJSValue
	for len(items) < length {
		item := lib.XJS_GetPropertyUint32(n.tls, n.context, list, uint32(len(items)))
		if s.threw = item.Ftag == lib.EJS_TAG_EXCEPTION; s.threw || item.Ftag == lib.EJS_TAG_UNDEFINED {
			break
		}
		items = append(items, item)
	}
	s.sort(items, make([]lib.TJSValue, len(items)/2))
	for i, item := range items {
		if s.threw {
			n.free(item)
			continue
		}
		s.threw = lib.XJS_SetPropertyUint32(n.tls, n.context, list, uint32(i), item) < 0
	}
	if s.threw {
		return jsThrown
	}
	return jsUndefined
}

// sort merges sorted halves, with spare as room for the first.
func (s *sorter) sort(items, spare []lib.TJSValue) {
	if len(items) <= longestInserted {
		s.sortByInsertion(items)
		return
	}
	left, right := items[:len(items)/2], items[len(items)/2:]
	s.sort(left, spare)
	s.sort(right, spare)
	if !s.goesBefore(right[0], left[len(left)-1]) {
		return
	}
	left = spare[:copy(spare, left)]
	for i := 0; len(left) > 0; i++ {
		if len(right) > 0 && s.goesBefore(right[0], left[0]) {
			items[i], right = right[0], right[1:]
		} else {
			items[i], left = left[0], left[1:]
		}
	}
}

// sortByInsertion takes the ascending or descending run at the start, and inserts the rest by binary search.
func (s *sorter) sortByInsertion(items []lib.TJSValue) {
	if len(items) < 2 {
		return
	}
	sorted, descends := 2, s.goesBefore(items[1], items[0])
	for sorted < len(items) && s.goesBefore(items[sorted], items[sorted-1]) == descends {
		sorted++
	}
	if descends {
		slices.Reverse(items[:sorted])
	}
	for ; sorted < len(items); sorted++ {
		item, low, high := items[sorted], 0, sorted
		for low < high {
			if middle := (low + high) / 2; s.goesBefore(item, items[middle]) {
				high = middle
			} else {
				low = middle + 1
			}
		}
		copy(items[low+1:], items[low:sorted])
		items[low] = item
	}
}

// goesBefore calls the comparator, unless that has thrown. Unlike Node it takes a BigInt, so that a.id - b.id sorts
// ids of any size.
func (s *sorter) goesBefore(later, earlier lib.TJSValue) bool {
	if s.threw {
		return false
	}
	order := s.call(s.compare, jsUndefined, later, earlier)
	switch order.Ftag {
	case lib.EJS_TAG_INT:
		return intOf(order) < 0
	case lib.EJS_TAG_EXCEPTION:
		s.threw = true
		return false
	}
	defer s.free(order)
	if order.Ftag == lib.EJS_TAG_SHORT_BIG_INT || order.Ftag == lib.EJS_TAG_BIG_INT {
		return strings.HasPrefix(s.goText(order), "-")
	}
	number := s.tls.Alloc(8)
	defer s.tls.Free(8)
	s.threw = lib.XJS_ToFloat64(s.tls, s.context, number, order) < 0
	return view[float64](number, 1)[0] < 0
}
