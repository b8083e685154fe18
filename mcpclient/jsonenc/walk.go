package jsonenc

import (
	"iter"

	"github.com/tidwall/gjson"
)

// Members walks an object's keys and values in their order. Any other value has none.
func Members(object gjson.Result) iter.Seq2[gjson.Result, gjson.Result] {
	return func(yield func(key, value gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(yield)
		}
	}
}

// Elements walks an array without holding all of it, as Array would. Any other value has none.
func Elements(array gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if array.IsArray() {
			array.ForEach(func(_, element gjson.Result) bool { return yield(element) })
		}
	}
}
