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
	compare value
}

// longestInserted is the length up to which V8 sorts by insertion alone.
const longestInserted = 63

func (n native) sortItems(_ value, a []value) value {
	list, length := a[0], intOf(a[2])
	var items []value
	defer func() {
		for _, item := range items {
			n.free(item)
		}
	}()
	for i := range length {
		item := must(lib.XJS_GetPropertyUint32(n.tls, n.context, list, uint32(i)))
		if item.Ftag == lib.EJS_TAG_UNDEFINED {
			break
		}
		items = append(items, item)
	}
	sorted := slices.Clone(items) // a comparator that throws may leave some items twice, and others not at all
	(&sorter{n, a[1]}).sort(sorted, make([]value, len(items)/2))
	for i, item := range sorted {
		throwIf(lib.XJS_SetPropertyUint32(n.tls, n.context, list, uint32(i), n.dup(item)) < 0)
	}
	return jsUndefined
}

// sort merges sorted halves, with spare as room for the first.
func (s *sorter) sort(items, spare []value) {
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
func (s *sorter) sortByInsertion(items []value) {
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

// goesBefore calls the comparator. Unlike Node it takes a BigInt, so that a.id - b.id sorts ids of any size.
func (s *sorter) goesBefore(later, earlier value) bool {
	order := s.call(s.compare, jsUndefined, later, earlier)
	if order.Ftag == lib.EJS_TAG_INT {
		return intOf(order) < 0
	}
	defer s.free(order)
	if order.Ftag == lib.EJS_TAG_SHORT_BIG_INT || order.Ftag == lib.EJS_TAG_BIG_INT {
		return strings.HasPrefix(s.textOf(order), "-")
	}
	return s.numberOf(order) < 0
}
