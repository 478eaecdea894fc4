// JavaScript whose true stacks are known: fetch calls only decode, and store only encode.
function decode(count) {
  let sum = 1;
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003; // hot
  return sum;
}

function encode(count) {
  let sum = 1;
  for (let i = 0; i < count; i++) sum = (sum * 37 + i) % 1000033;
  return sum;
}

// Each call makes its closure anew, where a collection has just moved others away.
function fetch(count) {
  const größe = () => decode(count) + 1;
  return größe() + 1;
}

function store(count) {
  return [count].map((each) => encode(each) + 1)[0];
}

function serve() {
  let sum = 0;
  for (let i = 0; i < 100; i++) sum += fetch(300) + store(300) + new Array(500).length;
  return sum;
}

console.log("ready");
setInterval(function tick() {
  for (let i = 0; i < 10; i++) serve();
});
