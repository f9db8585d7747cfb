"""Makes the tables and their rows. The arguments are the administrator's name and password."""

import sys

import django
from django.core.management import call_command


def seed(user: str, password: str) -> None:
    # Models can be imported only after django.setup().
    from django.contrib.auth.models import User
    from shop.models import Customer, Order, Payment, Product, Tag

    User.objects.create_superuser(user, password=password)
    cities = ["Lisbon", "Oslo", "Zürich", "Washington, D.C.", "Kyoto"]
    Customer.objects.bulk_create(
        Customer(name=f"Customer {n:03}", email=f"c{n}@example.com", city=cities[n % 5])
        for n in range(1, 121)
    )
    Payment.objects.bulk_create(
        Payment(name=f"{n // 3:04} {cities[n // 3 % 5]}", amount=n // 3 % 90 - 40)
        for n in range(10_000)
    )
    products = ["Anvil", "Bellows", "Chisel", "Drill", "Easel", "Funnel"]
    Product.objects.bulk_create(
        Product(name=name, price=10 * n, stock=n) for n, name in enumerate(products, 1)
    )
    Tag.objects.bulk_create(Tag(name=name) for name in ["express", "fragile", "gift", "wholesale"])
    for reference in ["A-100", "A-101", "A-102"]:
        Order.objects.create(reference=reference, customer_id=1, due="2026-03-01")


if __name__ == "__main__":
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)
    seed(*sys.argv[1:])
