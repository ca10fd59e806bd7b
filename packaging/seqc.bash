# shellcheck shell=bash
# Completion for seqc. It reads the commands and their flags from --help, so they are always those of this seqc.

_seqc() {
  local seqc=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices=
  if ((COMP_CWORD == 1)); then
    choices="$("$seqc" --help | sed -En 's/^  ([a-z]+)  .*/\1/p') --help --version --licences"
  else
    case $previous in
      --emit) choices="static shared wasm ast ir loops llvm asm ptx" ;;
      --device) choices="cpu cuda cuda-emulated" ;;
      --task) choices="arithmetic xml" ;;
      --calls) choices="stream whole both" ;;
      --precision) choices="f32 bf16 bf16-emulated tf32 int8" ;;
      --target) choices=$("$seqc" build --target '' 2>&1 | sed -n 's/^help: it takes //p' | tr -d ,) ;;
      --cpu) choices="native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 generic cortex-a72 cortex-a76 neoverse-n1 cortex-m4 cortex-m7" ;;
      *)
        if [[ $word == -* ]]; then
          choices="$("$seqc" "$command" --help 2>/dev/null | sed -En 's/^  (-[-A-Za-z0-9]+).*/\1/p') --help"
        elif [[ $command == run && $previous == *.seq ]]; then
          choices="train predict eval score inspect gradcheck bench"
        fi
        ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# Where nothing above applies, the shell offers files.
complete -o default -F _seqc seqc
