# Any ADF file -> a chunked, indexed run in OUT/run_0001.
#
#   agaflow run record --set input=psa_0000.adf --set chunk_size=100MB --out out
#   agaflow adf cat out/run_0001 --plain -o same.adf
vars:
  input:        # a file, a pattern, or /dev/stdin
  chunk_size:   # such as 100 MB; blank for 2 GB

actors:
  read:   { use: adf-reader, files: $input }
  record: { use: recorder, from: read, chunk_size: $chunk_size }
