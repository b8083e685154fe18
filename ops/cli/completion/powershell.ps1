# PowerShell completion for queqiao-mcp

Register-ArgumentCompleter -Native -CommandName queqiao-mcp, queqiao-mcp.exe -ScriptBlock {
    param($word, $command, $cursor)

    $program, $before = @($command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object {
        if ($_ -is [System.Management.Automation.Language.StringConstantExpressionAst]) { $_.Value } else { $_.Extent.Text }
    })
    $arguments = @('__complete', "--word=$($word.Trim("'", '"'))", '--') + @($before | Where-Object { $_ })

    $encoding = [Console]::OutputEncoding
    try {
        [Console]::OutputEncoding = [System.Text.UTF8Encoding]::new()
        $names = & $program @arguments 2>$null
    } finally {
        [Console]::OutputEncoding = $encoding
    }

    foreach ($name in $names) {
        $text = $name
        if ($name -notmatch '^(--)?\p{L}[\w.-]*$') {
            $text = "'" + [System.Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($name) + "'"
        }
        [System.Management.Automation.CompletionResult]::new($text, $name, 'ParameterValue', $name)
    }
}
