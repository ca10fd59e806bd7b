# shellcheck shell=bash
# Sourced by ../reproduce.

get_data() {
  local from=Nixtla/transfer-learning-time-series/7e1222dc771e5c1c89aafb052d723200362c45a0/datasets
  local prices=electricity-short-with-ex-vars.csv tomorrow=electricity-short-future-ex-vars.csv
  fetch $prices $from/$prices
  fetch $tomorrow $from/$tomorrow

  # days FROM TO: each market's rows from so many days before its end to so many, as the markets end on different dates.
  days() {
    awk -F , -v from="$1" -v to="$2" '
      NR == FNR { left[$1]++; next }
      FNR == 1 || left[$1] <= 24 * from && left[$1] > 24 * to
      { left[$1]-- }' $prices $prices
  }
  # Two weeks validate and two test. Each pair begins with the week before it, as a past.
  days 70 28 >train.csv
  days 35 14 >valid.csv
  days 21 0 >test.csv

  # Tomorrow's rows get an empty `y`, which makes them the horizon of the last forecast.
  { cat $prices && sed '1d; s/,/,,/2' $tomorrow; } >latest.csv
}

train_and_score() {
  train --data train.csv --valid valid.csv --group unique_id

  say "A forecast at each midnight, beside the same hour a day earlier"
  score --data test.csv --group unique_id --stride 24

  say "The errors of the same hour a week earlier"
  score --data test.csv --group unique_id --stride 24 --season 168 | grep ^season

  say "The day after the data's end, which is also in $PWD/forecast.csv"
  ./model predict --weights weights.safetensors --data latest.csv --group unique_id --latest --output forecast.csv
  cat forecast.csv
}
