-- Inserts, indexes, joins and sorts, in memory.
CREATE TABLE orders AS
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500000)
SELECT i AS id, i * 7919 % 20011 AS customer, printf('item-%d', i * 31 % 5003) AS item, i % 997 AS price FROM n;
CREATE INDEX by_customer ON orders(customer);
CREATE INDEX by_item ON orders(item, price);
SELECT item, sum(price) AS total FROM orders GROUP BY item ORDER BY total DESC LIMIT 3;
SELECT count(*) FROM orders a JOIN orders b ON a.customer = b.customer WHERE a.id < 40000 AND a.price < b.price;
SELECT count(DISTINCT upper(item) || price) FROM orders;
