# Prints each instruction from the entry of `start` to its return.
break start
run
set $top = $sp
while $sp <= $top
  x/i $pc
  stepi
end
