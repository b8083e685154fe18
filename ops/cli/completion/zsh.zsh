#compdef queqiao-mcp

_queqiao-mcp() {
	local -a before names
	before=("${(@Q)words[1,CURRENT-1]}")
	before=("${(@)before/#\~\//$HOME/}")
	names=(${(f)"$("$before[1]" __complete --word="${(Q)PREFIX}" -- "${(@)before[2,-1]}" 2>/dev/null)"})
	compadd -a names || _files
}

if [[ $funcstack[1] == _queqiao-mcp ]]; then # loaded from fpath, at the first Tab
	_queqiao-mcp "$@"
else
	compdef _queqiao-mcp queqiao-mcp
fi
