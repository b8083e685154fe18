package engine

import (
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
)

// A rawFunc is a host function that works on the engine's own values. It is for bytes, large texts and calls in a
// tight loop, where the copies and conversions of quickjs.HostFunc cost more than the work. It borrows its arguments,
// of which the missing ones are undefined, and gives up its result.
type rawFunc func(a []lib.TJSValue) lib.TJSValue

const maxRawArguments = 4

var (
	jsUndefined = lib.TJSValue{Ftag: lib.EJS_TAG_UNDEFINED}
	jsNull      = lib.TJSValue{Ftag: lib.EJS_TAG_NULL}
	// jsThrown is the result of a function that has left an exception in the engine.
	jsThrown = lib.TJSValue{Ftag: lib.EJS_TAG_EXCEPTION}
)

// rawCallbacks keeps alive what the engine holds as numbers.
var rawCallbacks []any

// defineRaw makes a global function.
func (n native) defineRaw(name string, function rawFunc) {
	callback := func(_ *libc.TLS, _ uintptr, _ lib.TJSValue, _ int32, argv uintptr) lib.TJSValue {
		return function(view[lib.TJSValue](argv, maxRawArguments))
	}
	rawCallbacks = append(rawCallbacks, callback)
	cName := cString(name)
	value := lib.XJS_NewCFunction2(n.tls, n.context, *(*uintptr)(unsafe.Pointer(&callback)), cName, maxRawArguments, lib.EJS_CFUNC_generic, 0)
	lib.XJS_SetPropertyStr(n.tls, n.context, lib.XJS_GetGlobalObject(n.tls, n.context), cName, value)
}

// view returns a part of the engine's memory, without a copy.
func view[T any](address uintptr, count int) []T {
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Add(nil, address)), count)
}

// intOf returns the value of a small integer or a boolean.
func intOf(value lib.TJSValue) int { return int(int32(*(*uint64)(unsafe.Pointer(&value)))) }

func (n native) newInt(value int) lib.TJSValue { return lib.XNewInt32(n.tls, n.context, int32(value)) }

// borrowText returns a string as UTF-8, which is valid until releaseText. It is nil if the engine has thrown.
func (n native) borrowText(value lib.TJSValue) []byte {
	length := n.tls.Alloc(8)
	address := lib.XJS_ToCStringLen2(n.tls, n.context, length, value, 0)
	count := view[int](length, 1)[0]
	n.tls.Free(8)
	if address == 0 {
		return nil
	}
	return view[byte](address, count+1)[:count] // the terminator gives an empty text its address
}

func (n native) releaseText(text []byte) { lib.XJS_FreeCString(n.tls, n.context, addressOf(text)) }

// goText returns a copy of a short string, or the empty string if memory is full.
func (n native) goText(value lib.TJSValue) string {
	text := n.borrowText(value)
	defer n.releaseText(text)
	return string(text)
}

// bytesOf returns the memory of a Uint8Array, which is valid until JavaScript runs again.
func (n native) bytesOf(array lib.TJSValue) []byte {
	out := n.tls.Alloc(24)
	defer n.tls.Free(24)
	buffer := lib.XJS_GetTypedArrayBuffer(n.tls, n.context, array, out, out+8, 0)
	defer lib.XFreeValue(n.tls, n.context, buffer)
	address := lib.XJS_GetArrayBuffer(n.tls, n.context, out+16, buffer)
	if address == 0 { // it is detached
		n.dropException()
		return nil
	}
	offsetAndLength := view[int](out, 2)
	return view[byte](address+uintptr(offsetAndLength[0]), offsetAndLength[1])
}

func addressOf(borrowed []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(borrowed))) }

// A maker copies bytes in the engine's memory into a new value.
type maker func(tls *libc.TLS, context, address uintptr, length lib.Tsize_t) lib.TJSValue

var (
	asString maker = lib.XJS_NewStringLen // from valid UTF-8
	asBuffer maker = lib.XJS_NewArrayBufferCopy
)

// fromBorrowed makes a value of bytes that are in the engine's memory.
func (n native) fromBorrowed(as maker, borrowed []byte) lib.TJSValue {
	return as(n.tls, n.context, addressOf(borrowed), lib.Tsize_t(len(borrowed)))
}

// fromGo makes a value of bytes that are in Go's memory, into which the engine takes no pointer.
func (n native) fromGo(as maker, data []byte) lib.TJSValue {
	address := libc.Xmalloc(n.tls, libc.Tsize_t(len(data)+1))
	if address == 0 {
		return lib.XJS_ThrowOutOfMemory(n.tls, n.context)
	}
	defer libc.Xfree(n.tls, address)
	copy(view[byte](address, len(data)), data)
	return as(n.tls, n.context, address, lib.Tsize_t(len(data)))
}
