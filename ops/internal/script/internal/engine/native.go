package engine

import (
	"reflect"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

// native reaches three functions of QuickJS that package quickjs does not wrap: evaluation under a file name, an
// interrupt handler of our own, and the tracker of unhandled rejections.
type native struct {
	vm               *quickjs.VM
	tls              *libc.TLS
	runtime, context uintptr
}

// slot is the global property through which a value passes between the two APIs. No script runs while it is set.
const slot = "__handover"

// The engine holds these callbacks as numbers, so they must be kept alive here. A process has one engine.
var (
	interruptHandler func(*libc.TLS, uintptr, uintptr) int32
	rejectionTracker func(*libc.TLS, uintptr, lib.TJSValue, lib.TJSValue, int32, uintptr)
)

// nativeOf reads the VM's private fields. If a new version of the package renames them, every test of a script fails.
func nativeOf(vm *quickjs.VM) native {
	fields := reflect.ValueOf(vm).Elem()
	runtime := fields.FieldByName("runtime").Elem()
	return native{
		vm:      vm,
		tls:     (*libc.TLS)(runtime.FieldByName("tls").UnsafePointer()),
		runtime: uintptr(runtime.FieldByName("cRuntime").Uint()),
		context: uintptr(fields.FieldByName("cContext").Uint()),
	}
}

// eval is EvalValue with a file name, by which a backtrace tells the script's lines from all others.
func (n native) eval(source, fileName string) (quickjs.Value, error) {
	value := lib.XJS_Eval(n.tls, n.context, cString(source), lib.Tsize_t(len(source)), cString(fileName), quickjs.EvalGlobal)
	threw := lib.XJS_HasException(n.tls, n.context) != 0
	if threw {
		value = lib.XJS_GetException(n.tls, n.context)
	}
	lib.XJS_SetPropertyStr(n.tls, n.context, lib.XJS_GetGlobalObject(n.tls, n.context), cString(slot), value)
	wrapped, err := n.vm.EvalValue("try { "+slot+" } finally { delete globalThis."+slot+" }", quickjs.EvalGlobal)
	if err == nil && threw {
		err = quickjs.ErrorFromValue(wrapped)
	}
	return wrapped, err
}

// parses reports whether source is JavaScript, and runs none of it.
func (n native) parses(source string) bool {
	text := cString(source)
	defer libc.Xfree(n.tls, text)
	noName := text + uintptr(len(source))
	lib.XFreeValue(n.tls, n.context, lib.XJS_Eval(n.tls, n.context, text, lib.Tsize_t(len(source)), noName, quickjs.EvalGlobal|lib.MJS_EVAL_FLAG_COMPILE_ONLY))
	defer n.dropException()
	return lib.XJS_HasException(n.tls, n.context) == 0
}

// setInterruptHandler has the engine call shouldInterrupt now and then, and throw an uncatchable error if it says so.
func (n native) setInterruptHandler(shouldInterrupt func() bool) {
	interruptHandler = func(*libc.TLS, uintptr, uintptr) int32 { return libc.Bool32(shouldInterrupt()) }
	lib.XJS_SetInterruptHandler(n.tls, n.runtime, *(*uintptr)(unsafe.Pointer(&interruptHandler)), 0)
}

// backtrace says where the running JavaScript is, or nothing if memory or the stack is full. Unlike the VM's own
// methods, it may be called from the interrupt handler.
func (n native) backtrace() string {
	const source = "new Error().stack"
	text := cString(source)
	defer libc.Xfree(n.tls, text)
	stack := lib.XJS_Eval(n.tls, n.context, text, lib.Tsize_t(len(source)), text, quickjs.EvalGlobal)
	defer lib.XFreeValue(n.tls, n.context, stack)
	defer n.dropException()
	if lib.XJS_HasException(n.tls, n.context) != 0 {
		return ""
	}
	converted := lib.XJS_ToCStringLen2(n.tls, n.context, 0, stack, 0)
	defer lib.XJS_FreeCString(n.tls, n.context, converted)
	return libc.GoString(converted)
}

func (n native) dropException() {
	lib.XFreeValue(n.tls, n.context, lib.XJS_GetException(n.tls, n.context))
}

// trackRejections has the engine call onRejection(promise, reason, handled) when a promise without a handler is
// rejected, and again if it gets one later.
func (n native) trackRejections(onRejection quickjs.Value) error {
	atom, err := n.vm.NewAtom(slot)
	if err != nil {
		return err
	}
	if err := n.vm.GlobalObject().SetPropertyValue(atom, onRejection.Dup()); err != nil {
		return err
	}
	global := lib.XJS_GetGlobalObject(n.tls, n.context)
	function := lib.XJS_GetPropertyStr(n.tls, n.context, global, cString(slot))
	rejectionTracker = func(tls *libc.TLS, context uintptr, promise, reason lib.TJSValue, handled int32, _ uintptr) {
		arguments := [...]lib.TJSValue{promise, reason, lib.XNewInt32(tls, context, handled)}
		const size = int(unsafe.Sizeof(arguments))
		argv := tls.Alloc(size) // the engine takes no pointer into Go's stack
		defer tls.Free(size)
		copy(libc.GoBytes(argv, size), unsafe.Slice((*byte)(unsafe.Pointer(&arguments)), size))
		lib.XJS_Call(tls, context, function, global, int32(len(arguments)), argv) // it returns nothing to free
		n.dropException()                                                         // memory or the stack was full
	}
	lib.XJS_SetHostPromiseRejectionTracker(n.tls, n.runtime, *(*uintptr)(unsafe.Pointer(&rejectionTracker)), 0)
	_, err = n.vm.Eval("delete globalThis."+slot, quickjs.EvalGlobal)
	return err
}

// cString copies text into the engine's memory. Copies that are made only once are not freed.
func cString(text string) uintptr {
	copied, err := libc.CString(text)
	if err != nil {
		panic(err)
	}
	return copied
}
