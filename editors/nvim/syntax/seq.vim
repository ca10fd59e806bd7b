" Most keywords are good names too, and count only where a statement starts. Later rules win.
syntax match seqCall /\v<\K\k*\ze(\[[^()]*\])?\(/
syntax match seqNumber /\v<(\d+(\.\d+)?([eE][-+]?\d+)?|inf)>/
syntax match seqKeyword /\v(^\s*(extern\s+)?|\{\s*)@<=(extern|fn|layer|cell|scorer|attention|encoder|decoder|model|const|let|gate|param|state|axis|shared)\ze\s+\K/
syntax match seqKeyword /\v(^\s*|\{\s*)@<=(import|train|return|loss)>(\s*[':,)])@!/
syntax match seqKeyword /\v((\k|[\])]) )@<=(along|within|in|from)\ze +(\k|[-"(])/
syntax keyword seqKeyword if then else and or not
syntax match seqString /"[^"]*"\=/
syntax match seqComment /#.*/ contains=@Spell

highlight default link seqCall Function
highlight default link seqNumber Number
highlight default link seqKeyword Keyword
highlight default link seqString String
highlight default link seqComment Comment
let b:current_syntax = 'seq'
