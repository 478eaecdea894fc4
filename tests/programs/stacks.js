// Generated code between native frames.
function inner(count) {
  let value = 1;
  for (let i = 0; i < count; i++) value = (value * 31 + i) | 0;
  return value;
}

function outer() {
  let sum = 0;
  for (let i = 0; i < 3000; i++) sum += inner(100000);
  return sum;
}

outer();
